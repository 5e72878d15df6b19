"""Browser actions: click, type, press, scroll and wait, with real input events."""

import math
import time
from typing import assert_never

from ...protocol.web import Action
from .page import Page, PageError

_POLL_S = 0.05
_FIND_S = 5
_MAX_KEYS = 200  # Longer text is pasted.
_KEY_CODES = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35,
    "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
}  # fmt: skip
_MODIFIERS = {"alt": 1, "control": 2, "ctrl": 2, "meta": 4, "shift": 8}


def perform(action: Action, page: Page) -> None:
    selector = action.selector
    page.forget_requests()
    match action.action:
        case "click":
            _click(page, selector or "")
        case "type":
            _type(page, selector, action.text or "")
        case "press":
            if selector:
                _locate(page, selector)
                page.ask("focus", selector)
            _press(page, action.key or action.text or "")
        case "scroll" if selector:
            _locate(page, selector)
        case "scroll":
            page.ask("scroll", action.pixels)
        case "wait" if selector:
            _locate(page, selector, action.seconds or math.inf, scrolls=False)
        case "wait":
            page.pause(min(action.seconds or 0, page.spare_s))
        case _:
            assert_never(action.action)
    page.settle()


def _locate(
    page: Page, selector: str, seconds: float = _FIND_S, *, scrolls: bool = True, to_click: bool = False
) -> tuple[float, float]:
    limit = time.monotonic() + min(seconds, page.spare_s)
    while not (found := page.ask("locate", selector, scrolls)) or (to_click and found[2]):
        if time.monotonic() > limit:
            raise PageError(f"{selector} is {found[2]}" if found else f"nothing visible matches {selector}")
        page.pause(_POLL_S)
    return found[0], found[1]


def _click(page: Page, selector: str) -> None:
    x, y = _locate(page, selector, to_click=True)
    page.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
    for kind in ("mousePressed", "mouseReleased"):
        page.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)


def _type(page: Page, selector: str | None, text: str) -> None:
    if selector:
        _locate(page, selector)
        if not page.ask("prepareField", selector, text):
            return
    if len(text) > _MAX_KEYS or not (text.isascii() and text.isprintable()):
        page.call("Input.insertText", text=text)
        return
    for key in text or ["Delete"]:
        _press(page, key)


def _press(page: Page, chord: str) -> None:
    *held, name = [chord] if len(chord) == 1 else chord.split("+")
    name = next((known for known in _KEY_CODES if known.lower() == name.lower()), name)
    if (len(name) != 1 and name not in _KEY_CODES) or any(one.lower() not in _MODIFIERS for one in held):
        raise PageError(
            f"there is no key {chord}. Use a character or {', '.join(_KEY_CODES)}, as in Control+a"
        )
    modifiers = sum({_MODIFIERS[one.lower()] for one in held})
    key = " " if name == "Space" else name
    text = "\r" if name == "Enter" else key * (len(key) == 1 and modifiers in (0, _MODIFIERS["shift"]))
    is_plain = len(name) == 1 and name.isascii() and name.isalnum()
    fields = {
        "key": key,
        "code": f"{'Digit' if name.isdigit() else 'Key'}{name.upper()}" if is_plain else name,
        "windowsVirtualKeyCode": ord(name.upper()) if is_plain else _KEY_CODES.get(name, 0),
        "modifiers": modifiers,
    }
    page.call("Input.dispatchKeyEvent", type="keyDown" if text else "rawKeyDown", text=text, **fields)
    page.call("Input.dispatchKeyEvent", type="keyUp", **fields)
