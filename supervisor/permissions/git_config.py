"""Which settings of a repository are harmless: no value of theirs makes git run a program."""

import re
from collections.abc import Iterable

Entry = tuple[str, str]
_HARMLESS = re.compile(
    r"(user|author|committer|index|color|advice|status|rerere|sparse)\..*"
    r"|core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|precomposeunicode"
    r"|autocrlf|eol|safecrlf|sparsecheckout(cone)?|quotepath|longpaths|abbrev|whitespace|commentchar"
    r"|excludesfile|untrackedcache|preloadindex|compression|sharedrepository)"
    r"|remote\.(pushdefault|.*\.(fetch|push|tagopt|prune|prunetags|mirror|promisor|partialclonefilter"
    r"|skipdefaultupdate|followremotehead|gh-resolved))"
    r"|branch\.(autosetupmerge|autosetuprebase|sort|.*\.(merge|rebase|description|vscode-merge-base))"
    r"|submodule\.(active|recurse|.*\.(active|branch|ignore|shallow|fetchrecursesubmodules))"
    r"|extensions\.(worktreeconfig|objectformat|refstorage|partialclone|relativeworktrees)"
    r"|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)|fetch\.prune(tags)?"
    r"|merge\.(ff|conflictstyle)|rebase\.(autosquash|autostash|updaterefs)|commit\.(gpgsign|verbose|cleanup)"
    r"|tag\.(gpgsign|sort)|diff\.(algorithm|renames|renamelimit|colormoved)|log\.(date|decorate)|blame\.ignorerevsfile"
    r"|http\.(postbuffer|version|lowspeed\w+)|(pack|feature)\..*|merge\.renamelimit"
    r"|gc\.auto|maintenance\.auto|lfs\.(repositoryformatversion|(.*\.)?(access|locksverify))"
)
# With the values that are harmless for each.
_BY_VALUE = {
    r"(remote|submodule)\..*\.(url|pushurl)|branch\..*\.(remote|pushremote)": r"(?!-|[\w+.-]*::).*",
    r"submodule\..*\.update": "checkout|merge|rebase|none",
    r"filter\.lfs\.(clean|smudge|process)": r"git-lfs (filter-process|clean|smudge)( --skip)?( -- %f)?",
    r"filter\.lfs\.required": ".*",
}


def unsafe_entries(entries: Iterable[Entry], file: str) -> list[Entry]:
    """A submodule's own settings say where its work tree is."""
    own = "core.worktree" if "/modules/" in file else None
    return [(name, value) for name, value in entries if name != own and not _is_harmless(name, value)]


def _is_harmless(name: str, value: str) -> bool:
    by_value = (
        re.fullmatch(names, name) and re.fullmatch(values, value) for names, values in _BY_VALUE.items()
    )
    return bool(_HARMLESS.fullmatch(name)) or any(by_value)
