"""Finding and using the parts of the page, in browser tests."""

# The browser is told that this name is the loopback address. Unlike localhost, it is not secure.
NAME = "translate.test"


def box(page, number=1, kind="sentence"):
    return page.get_by_label(f"Translation of {kind} {number}", exact=True)


def row(page, number=1, kind="sentence"):
    return page.locator(".rows > li").filter(has=box(page, number, kind))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def write(page, *lines):
    page.locator("#source").fill("\n".join(lines))


def watch_requests(page, hold=""):
    """`sent` gets each request's body and signal. One with `hold` waits for `release()`."""
    page.evaluate(
        """(hold) => {
          const [fetch, released] = [window.fetch, new Promise((x) => (window.release = x))];
          window.sent = [];
          window.fetch = async (path, options) => {
            if (options?.body) sent.push({ ...JSON.parse(options.body), signal: options.signal });
            const response = await fetch(path, options);
            if (hold && options?.body?.includes(hold)) await released;
            return response;
          };
        }""",
        hold,
    )
