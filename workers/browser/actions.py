"""Clicking, typing and the rest, with real input events."""

import time
from typing import assert_never

from ...protocol.web import Action
from .page import Page, PageError

_POLL_S = 0.05
_FIND_S = 5
# Gives the middle of the first match that is visible. "text=Save" finds the smallest element with that text.
_LOCATE = """(selector, scrolls) => {
    const words = selector.startsWith("text=") && selector.slice(5).replace(/^["']|["']$/g, "");
    const said = e => (e.innerText || e.value || "") + "";
    const all = [...document.querySelectorAll(words ? "body *" : selector)]
        .filter(e => e.getClientRects().length && (!words || said(e).includes(words)));
    const [found] = words ? all.reverse().sort((a, b) => said(a).length - said(b).length) : all;
    if (!found) return null;
    if (scrolls) found.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
    const box = found.getClientRects()[0];
    return [box.x + box.width / 2, box.y + box.height / 2];
}"""
# True if it is a list of options, which cannot be typed in.
_READY_FOR_TEXT = """text => {
    const field = document.activeElement;
    if (field.tagName !== "SELECT") return field.select?.(), false;
    const option = [...field.options].find(o => o.label === text || o.value === text);
    if (!option) throw Error("it has no such option");
    field.value = option.value;
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, {bubbles: true}));
    field.blur();
    return true;
}"""
_KEY_CODES = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35,
    "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
}  # fmt: skip
_MODIFIERS = {"alt": 1, "control": 2, "ctrl": 2, "meta": 4, "shift": 8}


def perform(action: Action, page: Page) -> None:
    match action.action:
        case "click":
            _click(page, action.selector or "")
        case "type":
            if action.selector:
                _click(page, action.selector)
            if not (action.selector and page.evaluate(_READY_FOR_TEXT, action.text)):
                page.call("Input.insertText", text=action.text)
        case "press":
            if action.selector:
                page.evaluate("selector => document.querySelector(selector).focus()", action.selector)
            _press(page, action.key or action.text or "")
        case "scroll" if action.selector:
            _locate(page, action.selector)
        case "scroll":
            page.evaluate("top => scrollBy({top: top ?? innerHeight, behavior: 'instant'})", action.pixels)
        case "wait":
            _locate(page, action.selector or "", page.deadline - time.monotonic(), scrolls=False)
        case _:
            assert_never(action.action)
    page.settle()


def _locate(page: Page, selector: str, seconds: float = _FIND_S, *, scrolls: bool = True) -> list[float]:
    limit = time.monotonic() + min(seconds, (page.deadline - time.monotonic()) * 0.7)
    while not (point := page.evaluate(_LOCATE, selector, scrolls)):
        if time.monotonic() > limit:
            raise PageError(f"nothing that is visible matches {selector}")
        page.pause(_POLL_S)
    return point


def _click(page: Page, selector: str) -> None:
    x, y = _locate(page, selector)
    page.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
    for kind in ("mousePressed", "mouseReleased"):
        page.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)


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
