// What runs inside a page. `Page.ask` calls one of these by name.
({
  facts() {
    const scrollsInside = this.scroller() !== document.scrollingElement;
    return [location.href, document.title, document.documentElement?.scrollHeight ?? 0, scrollsInside];
  },

  text: most => (document.body?.innerText ?? document.documentElement?.textContent ?? "").slice(0, most),

  // Until nothing has changed for a moment. A blank page with scripts is taken to be still drawing.
  stillness(quietMs, mostMs) {
    const began = performance.now();
    let changed = began;
    const observer = new MutationObserver(() => (changed = performance.now()));
    observer.observe(document, { subtree: true, childList: true, characterData: true });
    const moves = a => a.playState === "running" && a.effect?.getComputedTiming().endTime < Infinity;
    const isBlank = () =>
      document.scripts.length && !this.text(1e4).trim() && !document.querySelector("img, canvas, svg, input");
    return new Promise(resolve => {
      const timer = setInterval(() => {
        const now = performance.now();
        const isStill = now - changed >= quietMs && !document.getAnimations().some(moves) && !isBlank();
        if (!isStill && now - began < mostMs) return;
        clearInterval(timer);
        observer.disconnect();
        resolve();
      }, 20);
    });
  },

  // The first visible match. By text: all of the words before a part, a control before the rest, then the smallest.
  find(selector) {
    const isVisible = e => e.getClientRects().length && e.checkVisibility({ visibilityProperty: true });
    if (!selector.startsWith("text=")) return [...document.querySelectorAll(selector)].find(isVisible);
    const plain = text => `${text}`.replace(/\s+/g, " ").trim().toLowerCase();
    const words = plain(selector.slice(5).replace(/^["']|["']$/g, ""));
    const said = e => plain(e.innerText || e.value || e.placeholder || e.ariaLabel || "");
    const isControl = e => e.closest("a[href], button, input, textarea, select, label, summary, [role=button], [onclick]");
    const cost = e => (said(e) !== words) * 2e9 + !isControl(e) * 1e9 + said(e).length;
    const all = [...document.querySelectorAll("body *")].filter(e => isVisible(e) && said(e).includes(words));
    return all.reverse().sort((a, b) => cost(a) - cost(b))[0];
  },

  // Its middle, and what would keep a click from reaching it.
  locate(selector, scrolls) {
    const found = this.find(selector);
    if (!found) return null;
    if (scrolls) found.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const box = found.getClientRects()[0];
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const top = document.elementFromPoint(x, y);
    const isHit = top && (found.contains(top) || top.closest("label")?.control === found);
    const cover = top ? `covered by <${top.localName}${top.id && `#${top.id}`}>` : "out of view";
    return [x, y, found.closest(":disabled") ? "disabled" : isHit ? "" : cover];
  },

  focus(selector) {
    const found = this.find(selector);
    (found.control ?? found).focus();
  },

  // True if keys are still to be pressed. A list or a picker takes none, and gets its value here.
  prepareField(selector, text) {
    const found = this.find(selector);
    const field = found.control ?? found;
    const pickers = ["date", "time", "datetime-local", "month", "week", "range", "color"];
    if (field.matches(":disabled, [readonly]")) throw Error("it is disabled or read-only");
    if (field.localName === "select" || pickers.includes(field.type)) return this.setValue(field, text), false;
    const inner = field.matches(":read-write") ? field : field.querySelector(":read-write");
    if (!inner) throw Error("it is not a field that takes text");
    inner.focus();
    inner.select ? inner.select() : getSelection().selectAllChildren(inner);
    return true;
  },

  setValue(field, text) {
    const value = field.options ? [...field.options].find(o => o.label === text || o.value === text)?.value : text;
    if (value === undefined) throw Error("it has no such option");
    // React watches the element's own setter, and would take the event for no change.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, value);
    if (value && !field.value) throw Error(`that is no value for a ${field.type} field (a date is 2030-01-31)`);
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
  },

  // In many apps the document stands still, and a large element scrolls.
  scroller() {
    const page = document.scrollingElement;
    if (!page || page.scrollHeight > page.clientHeight) return page;
    const scrolls = e => e.scrollHeight > e.clientHeight && /auto|scroll/.test(getComputedStyle(e).overflowY);
    const area = e => e.clientWidth * e.clientHeight;
    return [...document.querySelectorAll("*")].filter(scrolls).sort((a, b) => area(b) - area(a))[0] ?? page;
  },

  scroll(pixels) {
    const scroller = this.scroller();
    scroller?.scrollBy({ top: pixels ?? scroller.clientHeight, behavior: "instant" });
  },
})
