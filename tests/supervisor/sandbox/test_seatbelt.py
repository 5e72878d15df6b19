from bosun.supervisor.processes.profile import Mount, Profile
from bosun.supervisor.sandbox.seatbelt import launch


def test_paths_never_enter_the_policy_and_the_deeper_comes_later():
    odd = '/Users/a/") (allow default'
    places = Mount(odd, "write", True, 1), Mount(f"{odd}/.git", "read", True, 2)
    _, _, policy, *parameters = launch(Profile(places, tmp=None, has_network=False)).argv
    assert odd not in policy and parameters == [f"-DP0={odd}", f"-DP1={odd}/.git", "--"]
    assert policy.index('file-write* network-outbound (subpath (param "P0"))') < policy.index('"P1"')
    assert "(deny network-outbound (remote ip)" in policy
