"""The bash parser, built on tree-sitter."""

import string
from collections.abc import Callable, Sequence
from typing import ClassVar

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from .limits import MAX_DEPTH, MAX_PATH, TOO_DEEP, Budget, UnreadableError
from .nodes import (
    Block,
    Case,
    Chain,
    For,
    Function,
    If,
    Negated,
    Pipeline,
    RedirectedStatement,
    SimpleCommand,
    Statement,
    Subshell,
    TextPiece,
    While,
    Word,
)
from .outline import KEYWORDS, Outline
from .words import WordReader

_BASH = Language(tree_sitter_bash.language())
# A text made of these alone is one command whose words stand for themselves. Many are, and need no parser.
_BARE = frozenset(string.ascii_letters + string.digits + " _-./:=")
_INVALID = "it is not valid bash"
_CLOSED_BY_A_TOKEN = frozenset(
    {"subshell", "compound_statement", "if_statement", "case_statement", "for_statement", "while_statement"}
)


def parse(code: str, budget: Budget) -> tuple[Statement, str | None]:
    """The statements; or the simple commands that could be made out, and why the rest could not."""
    if (
        len(code) <= MAX_PATH
        and _BARE.issuperset(code)
        and (names := code.split())
        and names[0] not in KEYWORDS
    ):
        return SimpleCommand([Word(name, (TextPiece(name, quoted=False),)) for name in names], []), None
    outline = Outline(WordReader(code, _read_statements, budget), in_substitution=False)
    try:
        return _statements(outline), None
    except UnreadableError as error:
        return Block(tuple(outline.commands.values())), str(error)


def _read_statements(reader: WordReader, in_substitution: bool) -> Statement:
    return _statements(Outline(reader, in_substitution))


def _statements(outline: Outline) -> Statement:
    outline.read()
    if len(outline.commands) == 1 and outline.text.split() in (["w"], ["w", ";"]):
        return next(iter(outline.commands.values()))
    root = Parser(_BASH).parse(outline.text.encode()).root_node
    if root.has_error:
        raise UnreadableError(_INVALID)
    return _Builder(outline).whole(root)


class _Builder:
    def __init__(self, outline: Outline) -> None:
        self._unplaced = dict(outline.commands)
        self._negated_at = outline.negated
        self._depth = 0

    def whole(self, root: Node) -> Statement:
        block = self._block(root.children)
        if self._unplaced:  # Whatever the grammar made of the outline, no command may go missing.
            raise UnreadableError(_INVALID)
        return block

    def _statement(self, node: Node) -> Statement:
        if node.type == "command":
            return self._command(node)
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        build = self._BUILDERS.get(node.type)
        if build is None:
            raise UnreadableError(_INVALID)
        redirects = self._unplaced.pop(node.end_byte, None) if node.type in _CLOSED_BY_A_TOKEN else None
        statement = build(self, node)
        self._depth -= 1
        if node.type in _CLOSED_BY_A_TOKEN and node.start_byte in self._negated_at:
            statement = Negated(statement)
        return RedirectedStatement(statement, redirects) if redirects else statement

    def _command(self, node: Node) -> SimpleCommand:
        if node.text != b"w" or node.end_byte not in self._unplaced:  # A keyword out of place.
            raise UnreadableError(_INVALID)
        return self._unplaced.pop(node.end_byte)

    def _words(self, node: Node, field: str) -> tuple[Word, ...]:
        commands = [self._command(child) for child in node.children_by_field_name(field) if child.is_named]
        if any(command.redirects for command in commands):
            raise UnreadableError(_INVALID)
        return tuple(word for command in commands for word in command.words)

    def _block(self, nodes: Sequence[Node]) -> Block:
        statements: list[Statement] = []
        for node in nodes:
            if node.is_named:
                statements.append(self._statement(node))
            elif node.type == "&" and statements:
                statements[-1] = Subshell(statements[-1], in_background=True)
        return Block(tuple(statements))

    def _group(self, node: Node) -> Statement:
        return self._block(node.children)

    def _subshell(self, node: Node) -> Statement:
        return Subshell(self._group(node))

    def _negated(self, node: Node) -> Statement:
        return Negated(self._group(node))

    def _while(self, node: Node) -> Statement:
        return While(self._group(node))

    def _chain(self, node: Node) -> Statement:
        first, *rest = _operands(node)
        steps = zip(rest[::2], rest[1::2], strict=True)
        return Chain(self._statement(first), tuple((op.type, self._statement(step)) for op, step in steps))

    def _pipeline(self, node: Node) -> Statement:
        return Pipeline(tuple(self._statement(stage) for stage in _operands(node)[::2]))

    def _if(self, node: Node) -> Statement:
        clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        branches = [self._branch([child for child in node.children if child not in clauses])]
        branches += [self._branch(clause.children) for clause in clauses if clause.type == "elif_clause"]
        has_else = clauses and clauses[-1].type == "else_clause"
        return If(tuple(branches), self._group(clauses[-1]) if has_else else Block())

    def _branch(self, nodes: Sequence[Node]) -> tuple[Statement, Statement]:
        then = [node.type for node in nodes].index("then")
        return self._block(nodes[:then]), self._block(nodes[then:])

    def _case(self, node: Node) -> Statement:
        items = [child for child in node.children if child.type == "case_item"]
        words = tuple(word for owner in (node, *items) for word in self._words(owner, "value"))
        bodies = (item.children[[child.type for child in item.children].index(")") :] for item in items)
        return Case(words, tuple(map(self._block, bodies)))

    def _for(self, node: Node) -> Statement:
        variable, *_ = self._words(node, "variable")
        return For(variable, self._words(node, "value"), self._statement(node.children[-1]))

    def _function(self, node: Node) -> Statement:
        name = " ".join(word.source for word in self._words(node, "name"))
        return Function(name, self._statement(node.children[-1]))

    _BUILDERS: ClassVar[dict[str, Callable[..., Statement]]] = {
        "case_statement": _case,
        "compound_statement": _group,
        "do_group": _group,
        "for_statement": _for,
        "function_definition": _function,
        "if_statement": _if,
        "list": _chain,
        "negated_command": _negated,
        "pipeline": _pipeline,
        "subshell": _subshell,
        "while_statement": _while,
    }


def _operands(node: Node) -> list[Node]:
    """Operands and operators in order. The grammar nests them, and a long chain is not a deep one."""
    flat: list[Node] = []
    pending = [node]
    while pending:
        child = pending.pop()
        if child.type == node.type:
            pending += reversed(child.children)
        else:
            flat.append(child)
    return flat
