from bosun.protocol.events import Verify


def test_a_check_that_could_not_start_is_explained_in_one_line():
    verdict = Verify("not_run", "npm test\n\n> test\n> mocha\n\nsh: mocha: not found\n[Exit code 127]")
    assert verdict.sentence == "The checks were not run: npm test. sh: mocha: not found [Exit code 127]"
