"""What a user does in Galaxy's pages. Everything that depends on their markup is here."""

import re
import secrets

from playwright.sync_api import expect

JOB_MILLISECONDS = 600_000


class Visitor:
    def __init__(self, page, screenshot_directory):
        self.page, self.screenshot_directory = page, screenshot_directory
        self.centre = page.locator("#center")
        self.history = page.locator("#current-history-panel .content-item")

    def save_screenshot(self, name, part=None):
        (part or self.page).screenshot(path=self.screenshot_directory / f"{name}.png", animations="disabled")

    def register(self):
        name, password = f"visitor-{secrets.token_hex(4)}", secrets.token_hex(8)
        self.page.goto("/register/start")
        values = {"email": f"{name}@example.org", "password": password, "confirm": password, "username": name}
        for field, value in values.items():
            self.page.locator(f"#registration [name={field}]").fill(value)
        self.page.locator("button[name=create]").click()
        expect(self.page.get_by_role("button", name=name)).to_be_visible()

    def upload_collection(self, name, files):
        # A list that is built before Galaxy knows its files' types is not offered by the forms.
        self.upload(files, tab="Collection")
        self.page.get_by_role("button", name="Build", exact=True).click(timeout=JOB_MILLISECONDS)
        self.page.locator("input.collection-name").fill(name)
        self.save_screenshot(f"collection {name}", self.page.get_by_role("dialog").last)
        self.page.get_by_role("button", name="Create list").click()
        expect(self.page.get_by_text("Collection created successfully")).to_be_visible()
        self.wait_for(name)

    def upload(self, files, tab="Regular"):
        """Upload {name: path}, and wait until Galaxy has told the types."""
        self.page.goto("/")
        self.page.get_by_role("link", name="Upload", exact=True).click()
        self.page.get_by_role("tab", name=tab).click()
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Choose local file").click()
        chooser.value.set_files(
            [{"name": name, "mimeType": "text/plain", "buffer": path.read_bytes()} for name, path in files.items()]
        )
        self.page.get_by_role("button", name="Start", exact=True).click()
        for name in files:
            self.wait_for(name.removesuffix(".gz"))

    def run_tool(self, name, fields):
        """Open a tool from the panel, choose {field: option or options}, and run it with its other defaults."""
        self.page.goto("/")
        self.page.get_by_role("textbox", name="search tools").fill(name)
        self.page.locator("a.title-link", has_text=name).first.click()
        expect(self.centre.get_by_role("heading", name=name, exact=True)).to_be_visible()
        for field, options in fields.items():
            self.choose(self.centre.locator(f'[id="form-element-{field}"]'), options)
        self.save_screenshot(f"form {name}")
        newest = self.history.first.get_attribute("data-hid")
        self.centre.get_by_role("button", name="Run Tool").first.click()
        expect(self.centre.get_by_text("Started tool")).to_be_visible()
        expect(self.history.first).not_to_have_attribute("data-hid", newest)

    def choose(self, field, options):
        if isinstance(options, Collection):
            field.get_by_role("button", name="Dataset collection").click()
        for preselected in reversed(field.locator(".multiselect__tag-icon").all()):
            preselected.click()
            self._wait_for_form()
        for option in [options] if isinstance(options, str) else options:
            box = field.get_by_role("combobox").first
            box.click()
            offered = box.locator(".multiselect__option", has_text=_compile_literal(option))
            if not (isinstance(options, str) and "selected" in offered.first.get_attribute("class")):
                offered.and_(box.locator(":not(.multiselect__option--selected)")).first.click()
            self.page.keyboard.press("Escape")
            self._wait_for_form()

    def _wait_for_form(self):
        """Galaxy rebuilds a form shortly after each change."""
        self.page.wait_for_timeout(700)
        expect(self.centre.locator(".fa-spinner")).to_have_count(0)

    def wait_for(self, name, state="ok"):
        """The newest item of the history with this name, once its job has ended."""
        item = self.history.filter(has_text=_compile_literal(name)).first
        expect(item).to_have_attribute("data-state", re.compile("ok|error"), timeout=JOB_MILLISECONDS)
        assert item.get_attribute("data-state") == state, name
        return item

    def view_dataset(self, name, state="ok"):
        """Press a dataset's eye, and return the panel that shows it."""
        self.wait_for(name, state).locator(".display-btn").click()
        expect(self.centre.get_by_role("link", name="Details", exact=True)).to_be_visible()
        return self.centre

    def open_workflow(self, path):
        """Import a workflow, and open its run form."""
        self.page.goto("/workflows/import")
        self.centre.get_by_role("heading", name="Upload file").click()
        self.centre.locator("input[type=file]").set_input_files(path)
        self.centre.get_by_role("button", name="Import", exact=True).click()
        self.centre.get_by_role("link", name="Run workflow").first.click()
        return self.centre.locator("#run-workflow")

    def run_workflow(self, path, inputs):
        """Run a workflow on {label: dataset}, and return its report."""
        run = self.open_workflow(path)
        for label, option in inputs.items():
            self.choose(self.centre.locator(f'[data-label="{label}"]'), option)
        self.save_screenshot(f"form {path.stem}")
        run.click()
        expect(self.centre.get_by_text(re.compile(r"\b(\d+) of \1 steps successfully"))).to_be_visible(
            timeout=JOB_MILLISECONDS
        )
        expect(self.centre.get_by_text(re.compile(r"\b(\d+) of \1 jobs complete\."))).to_be_visible(
            timeout=JOB_MILLISECONDS
        )
        self.save_screenshot(f"run {path.stem}")
        self.centre.get_by_role("link", name="Report", exact=True).click()
        return self.centre


class Collection(str):
    """The name of a collection, for a field that offers single datasets first."""


def _compile_literal(text):
    """Playwright ignores the case of a plain string."""
    return re.compile(re.escape(text))
