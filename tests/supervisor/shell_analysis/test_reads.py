import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

READS = r"""
ls -la ~ sub
/bin/cat a.py 2>/dev/null | head -n 1 | tail -1 | wc -l
grep -rn 'a$' --include='*.py' . | sort -k2 -to | uniq -c | cut -d: -f1 | tr a b | nl
rg --pretty -e x sub
find . -name '*.py' -not -path './x/*' -print
diff <(ls) <(ls sub)
stat a.py; file a.py; du -sh .; df -h; tree -L 2; pwd; which git; command -v git
jq -r '.env | .environment' a.json
echo "$HOME $PWD $? $((1 + 2))" $(git rev-parse HEAD)
printf '%s\n' -v
cd sub && cat c.txt; cd ..; cd -
true; false; test -f a.py; [ -d sub ]; [[ a == b ]]
date +%F; date -d yesterday; date -Iseconds; sleep 1; seq 3; ps aux
sed -n '1,20p' a.py
cat a.py | awk -F: -v n=2 'NR > n || /^def/ {print $1}'
sed -E -e 's/[a-z]+\/w/e/g; /^w/d' -e '$!{N;q}' a.py
sed -n '/^def /,/^$/p;10q' a.py
git status --short; git diff --stat HEAD~1; git log -p -3 --format=%H; git show HEAD:a.py; git blame a.py
git -C sub --no-pager ls-files; git grep -n x; git stash list
git remote -v; git worktree list; git reflog -n 5
git branch; git branch -avv; git branch --list 'x*'; git branch --contains HEAD; git tag; git tag -l 'v*'
git config user.name; git --version; git diff --output-indicator-new=x; git show stash@{0}
timeout 5 nice ls
LC_ALL=C sort a.py
for f in *.py; do echo "== $f"; wc -l "$f"; done
f=a.py; cat $f
n=$(wc -l < a.py); echo "$n"
ls | while IFS= read -r line; do echo "${line%.py}"; done
set -euo pipefail; cat < a.py
if [ -f x ]; then cat x; else exit 1; fi
cat {a,b}.py
""".strip().splitlines()

OTHERS = r"""
cargo build
cat a.py > out
ls $(touch out)
ls &
sort -o out a.py
sort -uoout a.py
sort a.py --out=out
sort --compress-program=x a.py
sort --ke -- -o out
sort --files0-from=list
uniq a.py out
uniq *.py
xxd a.py out
cd odd; sort *
find . -delete
find . -exec ls {} +
find . -fprint out
rg --pre x y
sed -i s/a/b/ a.py
sed -ni p a.py
awk '{print "}" > "out"}' a.py
awk '{print | "sh"}' a.py
awk 'BEGIN {system("ls")}'
awk 'BEGIN {getline x < ".env"; print x}'
awk 'BEGIN {ARGV[1] = ".env"; ARGC = 2} 1'
awk 'BEGIN {print ENVIRON["KEY"]}'
awk '@load "filefuncs"'
awk -f script a.py
awk -i inplace 1 a.py
awk -W exec script
awk 1 /inet/tcp/0/localhost/80
awk "$x" a.py
sed 'w out' a.py
sed 's/a/b/w out' a.py
sed 's/a/b/e' a.py
sed -n 'p;e ls' a.py
sed -e p -e 'r .env' a.py
sed 's/[/]/b/w x/' a.py
sed -f script a.py
printf -v PATH x
printf %n PATH
date -s now
date 01010000
tree -o out
tree -Lo 1 out
test -v 'a[$(x)]'
[[ x -eq 1 ]]
git diff --output=out
git log --outp out
git diff --ext-diff
git -c a.b=c status
git --git-dir=x status
git grep -Ox y
git branch x
git branch -D x
git branch --list -d x
git tag v1
git stash
git stash -m list
git remote add x y
git reflog expire
git config a.b c
git config --list
git log $(ls)
./ls
/tmp/ls
A=1 ls
LC_ALL=./x ls
env ls
time -o out ls
timeout 5 ./ls
ls | xargs cat
sh -c ls
cat $X
cat $(ls)
cat < $(ls)
_=a; cat $_
x=a; read x; cat $x
x=a; while ls; do cat $x; x=$(ls); done
for f in $(ls); do cat $f; done
env
printenv
set
set -f
echo $TOKEN
echo ${TOKEN:-x} ${#TOKEN}
echo $http_proxy
x=TOKEN; echo ${!x}
x=$TOKEN
x=1; echo $((x))
cat <<< $TOKEN
jq -n env
jq -n '$ENV.TOKEN'
cat /proc/self/environ
ps eww
PATH=.; ls
IFS=a; ls
http_proxy=x
for PATH in .; do ls; done
read PATH
export a=1
'a=1'
ls() { cat; }
alias ls=x
cd $(ls)
cat < /dev/tcp/example.com/80
echo > /dev/udp/example.com/53
echo x 1<a.py >/dev/stdout
echo {PATH}>/dev/null
cat <> a.py
""".strip().splitlines()


@pytest.mark.parametrize("command", READS)
def test_these_only_read(bench, command):
    script = bench.inspect(command)
    assert script.only_reads and script.is_resolved, [part.not_a_read for part in script.parts]


@pytest.mark.parametrize("command", OTHERS)
def test_these_need_approval(bench, command):
    assert bench.any(command, "not_a_read")


@pytest.mark.parametrize(
    ("command", "reason"),
    [("sort -o x", "sort -o writes a file"), ("cargo test $X", "cargo is not known to only read")],
)
def test_the_reason_names_the_cause(bench, command, reason):
    assert bench.any(command, "not_a_read") == reason


FORMS = [
    "{0}; {1}",
    "{1}\n{0}",
    "{0} && {{ {1}\n}}",
    "{0} | ( {1}\n)",
    "{0}; echo $( {1}\n)",
    "if {0}; then {1}\nfi",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(OTHERS), st.lists(st.tuples(st.sampled_from(FORMS), st.sampled_from(READS)), max_size=3)
)
def test_no_company_makes_a_read_of_something_else(bench, command, company):
    for form, read in company:
        command = form.format(f"( {read} )", command)
    assert not bench.inspect(command).only_reads
