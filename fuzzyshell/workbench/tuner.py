"""The tab that loads data, tunes on it, and offers the difference."""

from __future__ import annotations

import asyncio

from nicegui import events, ui

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.reporting.figures import learning_curve
from fuzzyshell.workbench.applicants import MOST_BYTES, spare_columns, targets, uploaded
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment, Plot
from fuzzyshell.workbench.jobs import Latest
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.tuning import Proposal, Tuning

HOLDOUTS = {0.2: "20%", 0.3: "30%", 0.5: "50%", 0: "none"}
EDITED = (
    "The text has changed since tuning began, and accepting would undo that. Tune again, or undo the edit."
)


class Tuner:
    """The tab that loads data, runs `learn`, and shows its proposal."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self.editor, self.data = session, editor, session.data
        self._drawing = Latest(self._draw)
        self._tuning: Tuning | None = None
        self._proposal: Proposal | None = None
        self._build_data()
        if self.data:
            self._build_options()
        self._obstacle, self._run = Fragment(), ui.element().classes("run")
        self._run.client.run_javascript("import('nicegui-plotly')")  # or a short run is over before it loads
        self.refresh()

    def refresh(self) -> None:
        session, tuning = self.session, self.session.tuning
        assert session.preview is not None
        if self.data:
            is_idle = tuning is None or not tuning.is_running
            self._start.enabled = bool(session.choices.target and session.is_current and session.preview.rows)
            self._start.visible, self._stop.visible = is_idle, not is_idle
        proposal = tuning.proposal if tuning else None
        if tuning is not self._tuning or proposal is not self._proposal:
            self._tuning, self._proposal = tuning, proposal
            with self._run.clear():
                if tuning:
                    self._build_run(tuning)
        is_edited = bool(tuning and proposal and tuning.rules.text != session.document.text)
        if proposal:
            self._accept.enabled = not is_edited
        if tuning:
            self._busy.visible, self._run.visible = tuning.is_running, not tuning.error
            self._drawing.request()
        if tuning and tuning.error:
            obstacle = tuning.error
        elif is_edited:
            obstacle = EDITED
        else:
            obstacle = "Fix the errors in the text before tuning." if session.has_errors else ""
        self._obstacle.show("notice", obstacle)

    def _build_data(self) -> None:
        data, preview = self.session.data, self.session.preview
        assert preview is not None
        too_large = f"That file is over {MOST_BYTES // 10**6} MB. Give it to the command with --data."
        self._upload = ui.upload(
            auto_upload=True,
            max_file_size=MOST_BYTES,
            on_upload=self._load,
            on_rejected=lambda: self._complaint.show("notice", too_large, "error"),
        ).style("display: none")
        with ui.element().classes("controls"):
            about = "Load past decisions or outcomes: CSV, Excel, Parquet or JSON. They stay on this machine."
            ui.label(f"{data.name}: {data.size:,} rows" if data else about).classes("source")
            button = ui.button("Load other data" if data else "Load data", icon="upload_file")
            button.props(f"no-caps {'flat dense' if data else 'unelevated'}")
            button.on("click", js_handler=f"() => runMethod({self._upload.id}, 'pickFiles', [])")
        self._complaint: Fragment = Fragment()
        self._complaint.show("notice", preview.misfit, "error")

    def _build_options(self) -> None:
        session, choices = self.session, self.session.choices
        assert session.preview is not None and session.data is not None
        inputs = session.preview.model.inputs
        aims, groups = (
            targets(session.data, inputs, session.preview.output),
            spare_columns(session.data, inputs),
        )
        choices.target = choices.target if choices.target in aims else None
        choices.group = choices.group if choices.group in groups else None
        with ui.element().classes("controls"):
            for name, label, options in (
                ("target", f"{session.preview.output.title} should match", aims),
                ("group", "Group by", groups),
                ("holdout", "Test", HOLDOUTS),
            ):
                select = ui.select(
                    options, label=label, value=getattr(choices, name), clearable=name == "group"
                )
                select.props("dense outlined options-dense stack-label").classes(name)
                select.on_value_change(lambda event, name=name: self._chosen(name, event.value))
            self._start = ui.button("Tune", on_click=session.tune).props("unelevated no-caps")
            self._stop = ui.button("Cancel", on_click=session.discard).props("outline no-caps")

    def _build_run(self, tuning: Tuning) -> None:
        self._busy = ui.linear_progress(show_value=False).props("indeterminate")
        if proposal := tuning.proposal:
            is_better = proposal.summary["improved"]
            with ui.element().classes("controls offer"):
                ui.label("Tuning proposes new numbers." if is_better else "Nothing to change.").classes(
                    "source"
                )
                ui.button("Discard", on_click=self.session.discard).props("flat no-caps")
                self._accept = ui.button("Accept", on_click=self._take).props(
                    "unelevated no-caps color=positive"
                )
                self._accept.visible = is_better
        with ui.element().classes("progress"):
            self._curve = Plot("Learning curve", self._figure(tuning))
            if proposal:
                Fragment().show("measures", proposal)
        if proposal:
            model = tuning.rules.model
            Fragment().show("changes", proposal, model.output[proposal.summary["output"]])
            with ui.element().classes("gallery"):
                for name, figure in proposal.figures.items():
                    Plot(f"{model.variable[name].title}: dotted is before", figure)

    def _figure(self, tuning: Tuning) -> dict[str, object]:
        chosen = tuning.proposal.summary["strength"] if tuning.proposal else None
        loss = tuning.proposal.summary["loss"] if tuning.proposal else tuning.loss
        figure = learning_curve(tuning.history, loss, chosen)
        figure["layout"]["height"], figure["layout"]["xaxis"]["title"]["text"] = 210, "Stage"
        return figure

    async def _draw(self) -> None:
        if self._tuning and not self._curve.is_deleted:
            self._curve.draw(self._figure(self._tuning))
            await asyncio.sleep(0.1)  # stages can come faster than a browser draws

    def _chosen(self, name: str, value: object) -> None:
        setattr(self.session.choices, name, value)
        self.refresh()

    async def _load(self, event: events.UploadEventArguments) -> None:
        assert self.session.preview is not None
        inputs, content = self.session.preview.model.inputs, await event.file.read()
        self._upload.reset()
        try:
            data = await asyncio.to_thread(uploaded, event.file.name, content, inputs, self.session.feed)
            self.session.load(data)
        except FuzzyshellError as error:
            self._complaint.show("notice", str(error), "error")

    async def _take(self) -> None:
        tuning = self.session.tuning
        if tuning and tuning.proposal and await self.editor.swap(tuning.rules.text, tuning.proposal.text):
            ui.notify("The tuned numbers are in the editor. Save to keep them, or undo.")
            self.session.discard()
