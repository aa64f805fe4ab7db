"""The controls that load a table, and that say what in it to match."""

from __future__ import annotations

import asyncio
from typing import Any

from nicegui import events, ui

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.prose import plural
from fuzzyshell.workbench.applicants import MOST_BYTES, spare_columns, targets, uploaded
from fuzzyshell.workbench.fragments import Fragment
from fuzzyshell.workbench.session import Session

HOLDOUTS = {0.2: "20%", 0.3: "30%", 0.5: "50%", 0: "none"}
READING = {"sheet": "Sheet", "encoding": "Encoding", "names": "Column names"}  # by the command's options


class Loader:
    """Loads a table. One that cannot be read, or that fits worse than the loaded one, changes nothing."""

    def __init__(self, session: Session) -> None:
        self.session, data = session, session.data
        too_large = f"That file is over {MOST_BYTES // 10**6} MB. Start the workbench with --data for it."
        self._upload = ui.upload(
            auto_upload=True,
            max_file_size=MOST_BYTES,
            on_upload=self._received,
            on_rejected=lambda: self._complaint.show("notice", too_large, "error"),
        ).style("display: none")
        with ui.element().classes("controls"):
            about = "Load past decisions or outcomes: CSV, Excel, Parquet or JSON. They stay on this machine."
            ui.label(f"{data.name}: {plural(data.size, 'row')}" if data else about).classes("source")
            button = ui.button("Load other data" if data else "Load data", icon="upload_file")
            button.props(f"no-caps {'flat dense' if data else 'unelevated'}")
            button.on("click", js_handler=f"() => runMethod({self._upload.id}, 'pickFiles', [])")
        self._complaint: Fragment = Fragment()
        self._complaint.show("message", session.preview.misfit if session.preview else "", "error")
        self._questions = ui.element()

    async def _received(self, event: events.UploadEventArguments) -> None:
        content = await event.file.read()
        self._upload.reset()
        await self._load(event.file.name, content, {})

    async def _load(self, name: str, content: bytes, reading: dict[str, str]) -> None:
        session, preview = self.session, self.session.preview
        inputs = preview.model.inputs if preview else ()
        try:
            data = await asyncio.to_thread(uploaded, name, content, inputs, session.feed, reading)
            if preview and preview.rows:
                await asyncio.to_thread(Portfolio, preview.rules, preview.output, data)
        except FuzzyshellError as error:
            kept = f", so {session.data.name} stays" if session.data else ""
            self._complaint.show("message", f"{name} was not loaded{kept}.\n{error}", "error")
            self._ask(name, content, {each: "" for each in READING if f"--{each}" in str(error)} | reading)
        else:
            session.load(data)

    def _ask(self, name: str, content: bytes, reading: dict[str, str]) -> None:
        """For what the reader could not find out by itself."""

        async def again() -> None:
            await self._load(name, content, {each: box.value or "" for each, box in boxes.items()})

        with self._questions.clear(), ui.element().classes("controls") as row:
            boxes = {each: ui.input(READING[each], value=value) for each, value in reading.items()}
            for box in boxes.values():
                box.props("dense outlined stack-label").on("keydown.enter", again)
            ui.button("Read it", on_click=again).props("unelevated no-caps")
        row.visible = bool(boxes)


def target_select(session: Session) -> None:
    assert session.data is not None
    if preview := session.preview:
        label, aims = (
            f"{preview.output.title} should match",
            targets(session.data, preview.model.inputs, preview.output),
        )
    else:
        label, aims = "The rules should predict", targets(session.data)
    select(session, "target", label, aims, otherwise=None)


def group_select(session: Session) -> None:
    assert session.data is not None
    columns = spare_columns(session.data, session.preview.model.inputs if session.preview else ())
    select(session, "group", "Group by", {"": "no group"} | {each: each for each in columns})


def holdout_select(session: Session) -> None:
    select(session, "holdout", "Test", HOLDOUTS)


def select(
    session: Session, name: str, label: str, options: dict[Any, str], otherwise: str | None = ""
) -> None:
    """A list for one of the session's choices, which becomes `otherwise` if the list does not have it."""
    if getattr(session.choices, name) not in options:
        setattr(session.choices, name, otherwise)
    box = ui.select(options, label=label, value=getattr(session.choices, name))
    box.props("dense outlined options-dense stack-label").classes(name)
    box.on_value_change(lambda event: session.choose(name, event.value))
