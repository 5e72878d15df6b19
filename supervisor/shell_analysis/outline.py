"""The tokeniser: reduces a text to its keywords and operators, with a `w` for each simple command.

tree-sitter-bash has the grammar of statements right, but splits valid text into the wrong words without
reporting an error. It takes `a | b | c`, a line break and `d > f` for three commands, overlooks backquotes
in a here-document, and fails on `python <<EOF 2>&1 | tail`. So it gets an outline, with no words to split.
"""

from .limits import MAX_TOKENS, UnreadableError
from .nodes import Redirect, SimpleCommand, TextPiece, Word
from .words import WordReader

_OPERATORS = (";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")")
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", "<>", "<&", ">>", ">|", ">&", "&>", "<", ">")
_OPENING = frozenset({"if", "while", "until", "for", "select", "case", "function", "{", "!"})
_CONTINUING = frozenset({"then", "elif", "else", "do", "fi", "done", "esac", "}"})
KEYWORDS = _OPENING | _CONTINUING | {"time"}
_ENDS_COMMAND = frozenset({"w", "fi", "done", "esac", "}", ")"})
_ENDS_BRANCH = frozenset({";;", ";&", ";;&"})
# Tokens for the two uses of `)` after which a command begins, and what the grammar is shown for them.
_PATTERN_END, _PARAMETERS = " )", "( )"


class Outline:
    def __init__(self, reader: WordReader, in_substitution: bool) -> None:
        self.text = ""
        # By the offset at which its `w` ends. At the end of a compound statement: that one's redirections.
        self.commands: dict[int, SimpleCommand] = {}
        self.negated: set[int] = set()  # Offsets of compound statements after a `!`, unknown to the grammar.
        self._reader = reader
        self._in_substitution = in_substitution
        self._tokens = ["", ""]
        self._open_subshells = 0
        self._in_pattern = False
        self._heredocs: list[Redirect] = []

    def read(self) -> None:
        reader = self._reader
        while True:
            reader.skip_blanks()
            reader.budget.spend()
            if not reader.peek():
                if self._in_substitution:
                    raise UnreadableError("a ) is missing")
                return
            if (
                self._in_substitution
                and not self._open_subshells
                and not self._in_pattern
                and reader.accept(")")
            ):
                if self._heredocs:
                    raise UnreadableError("a here-document begins outside its substitution")
                return
            self._token()

    def _token(self) -> None:
        reader = self._reader
        start = reader.at
        if reader.peek() == "#":
            reader.take_line()
        elif reader.accept("\n"):
            self._end_line()
        elif reader.peek(2) == "!(" and self._at_command_start():
            self._emit(reader.take())
        elif reader.at_word():
            self._word(reader.word())
        elif reader.text.startswith(_REDIRECTIONS, start):
            self._redirect(descriptor="")
        elif not self._in_pattern and (arithmetic := reader.arithmetic()):
            self._drop_time()
            self._command().words.append(Word(reader.text[start : reader.at], (arithmetic,)))
        else:
            self._operator(next(filter(reader.accept, _OPERATORS)))

    def _emit(self, token: str) -> None:
        if len(self._tokens) > MAX_TOKENS:
            raise UnreadableError(f"it has more than {MAX_TOKENS:,} commands and operators")
        self._tokens.append(token)
        self.text += " " + token

    def _retract(self) -> None:
        self.text = self.text.removesuffix(" " + self._tokens.pop())

    def _command(self) -> SimpleCommand:
        if self._tokens[-1] != "w" or self._tokens[-2] == "function":
            self._emit("w")
        return self.commands.setdefault(len(self.text), SimpleCommand([], []))

    def _end_command(self) -> None:
        if self._tokens[-1] in _ENDS_COMMAND and self._tokens[-2] not in ("case", "function"):
            self._emit(";")

    def _end_line(self) -> None:
        self._end_command()
        for redirect in self._heredocs:
            redirect.target = read_heredoc(self._reader, redirect, self._in_substitution)
        self._heredocs.clear()

    def _operator(self, operator: str) -> None:
        if self._in_pattern:
            self._in_pattern = operator != ")"
            if operator != "(":
                self._emit(operator if self._in_pattern else _PATTERN_END)
            return
        if operator == "(":
            self._reader.skip_blanks()
            if self._reader.accept(")"):
                self._emit(_PARAMETERS)
                return
            self._drop_time()
        self._open_subshells += (operator == "(") - (operator == ")")
        self._in_pattern = operator in _ENDS_BRANCH
        self._emit(operator)

    def _word(self, word: Word) -> None:
        source = word.source
        if self._reader.peek() in ("<", ">") and _is_descriptor(source):
            self._redirect(source)
        elif self._is_keyword(source):
            self._in_pattern = source == "in" and self._tokens[-2] == "case"
            if source in _CONTINUING:
                self._end_command()
            elif self._tokens[-1] == "!" and source != "!":
                self._retract()
                self.negated.add(len(self.text) + 1)
            self._emit(source)
        elif source == "[[" and self._at_command_start():
            self._command().words.extend([word, *self._condition()])
        else:
            self._command().words.append(word)

    def _is_keyword(self, source: str) -> bool:
        before, last = self._tokens[-2:]
        if self._in_pattern:
            return source == "esac" and last not in ("w", "|")
        if last == "w" and before in ("for", "select", "case"):
            return source in ("in", "do")
        if source in _OPENING:
            self._drop_time()
        return (source in _OPENING or source in _CONTINUING) and self._at_command_start()

    def _at_command_start(self) -> bool:
        before, last = self._tokens[-2:]
        if last != "w":
            return last not in ("for", "select", "case", "in", "function") and not self._in_pattern
        return before == "function" or _is_test(self.commands[len(self.text)])

    def _drop_time(self) -> None:
        """Before a compound statement `time` is a keyword, and one that the grammar lacks."""
        command = self.commands.get(len(self.text))
        if command and not command.redirects and [word.source for word in command.words] == ["time"]:
            del self.commands[len(self.text)]
            self._retract()

    def _redirect(self, descriptor: str) -> None:
        reader = self._reader
        operator = next(filter(reader.accept, _REDIRECTIONS))
        reader.skip_blanks()
        if not reader.at_word() or reader.peek() == "#":
            raise UnreadableError(f"nothing follows {operator}")
        redirect = Redirect(descriptor, operator, reader.word())
        if operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        if self._tokens[-1] not in _ENDS_COMMAND:
            self._emit("w")
        self.commands.setdefault(len(self.text), SimpleCommand([], [])).redirects.append(redirect)

    def _condition(self) -> list[Word]:
        """The rest of `[[ ... ]]`, where operators are only words."""
        reader = self._reader
        words: list[Word] = []
        while not words or words[-1].source != "]]":
            reader.budget.spend()
            reader.skip_blanks()
            if not reader.peek() or (reader.peek() == "#" and reader.text[reader.at - 1].isspace()):
                raise UnreadableError("a ]] is missing")
            if reader.at_word():
                words.append(reader.word())
            elif operator := (reader.take_while("&|") or reader.take()).strip():
                words.append(Word(operator, (TextPiece(operator, quoted=True),)))
        return words


def _is_descriptor(source: str) -> bool:
    return (source.isascii() and source.isdigit()) or (source[0] + source[-1] == "{}" and "," not in source)


def _is_test(command: SimpleCommand) -> bool:
    """A keyword can follow `[[ ]]` and `(( ))` without a `;`."""
    first = command.words[0].source if command.words and not command.redirects else ""
    return first == "[[" or first.startswith("((")


def read_heredoc(reader: WordReader, redirect: Redirect, in_substitution: bool) -> Word:
    """The body of a here-document."""
    written, delimiter = redirect.target.source, redirect.target.literal
    if delimiter is None or "\n" in written or written.startswith(("-", "$")):
        raise UnreadableError("a here-document has an unusual delimiter")
    is_quoted = written != delimiter
    lines: list[str] = []
    while reader.peek():
        line = _line(reader, joins=not is_quoted)
        if redirect.operator == "<<-":
            line = line.lstrip("\t")
        if in_substitution and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
            if not line.startswith(delimiter + ")"):  # Versions of bash differ on whether the body goes on.
                raise UnreadableError("it is unclear where a here-document ends")
            reader.at -= len(line) - len(delimiter)
            break
        reader.accept("\n")
        if line == delimiter:
            break
        lines.append(line + "\n")
    body = "".join(lines)
    return Word(written, (TextPiece(body, quoted=True),) if is_quoted else reader.document(body))


def _line(reader: WordReader, joins: bool) -> str:
    stretches = [reader.take_line()]
    while joins and _ends_in_an_escape(stretches[-1]) and reader.accept("\n"):
        stretches[-1:] = stretches[-1][:-1], reader.take_line()
    return "".join(stretches)


def _ends_in_an_escape(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1
