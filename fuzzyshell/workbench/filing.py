"""The text and its file: saving, going back, and what another program writes meanwhile."""

from __future__ import annotations

import asyncio
from functools import partial

from nicegui import ui

from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.language import format_text
from fuzzyshell.workbench.document import ChangedOnDiskError, EarlierText, Version
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment, Island
from fuzzyshell.workbench.merging import Merge, changed_lines
from fuzzyshell.workbench.session import Session


class Banner(Island):
    """A line under the header, with the last thing that happened to the file."""

    def __init__(self) -> None:
        super().__init__()
        with self:
            self._words = Fragment()
            ui.button(icon="close", on_click=self.hide).props("flat dense aria-label=Dismiss")
        self.hide()

    def show(self, words: str, kind: str = "", lines: list[str] | None = None) -> None:
        self._words.show("banner", words, lines)
        self.classes(replace=f"banner {kind}")

    def hide(self) -> None:
        self.classes(replace="hidden")


class Filing:
    """The file's part of the header: its state, its menu and Save."""

    def __init__(self, session: Session, editor: Editor, banner: Banner) -> None:
        self.session, self.document, self.editor, self.banner = session, session.document, editor, banner
        self._turn, self._is_unreadable = asyncio.Lock(), False  # one merge or save at a time
        self._conflict = ui.button("Changed on disk", icon="warning", on_click=self.save)
        self._conflict.props("flat dense no-caps color=negative").set_visibility(False)
        self._state = ui.label()
        with ui.button("File").props("flat dense no-caps icon-right=expand_more"):
            self._menu = ui.menu().props("no-refocus").on("before-show", self._build_menu)
        ui.button("Save", on_click=self.save).props("unelevated no-caps title=Ctrl+S")
        self._dialog = ui.dialog().props("no-refocus")

    def refresh(self) -> None:
        self._state.text = "The file cannot be read" if self._is_unreadable else self.document.state
        self._state.classes(replace="state muted" if self._state.text == "Saved" else "state warning")
        self._state.visible = not self._conflict.visible

    async def look_at_disk(self) -> None:
        async with self._turn:
            try:
                await self._take_in()
                self._is_unreadable = False
            except UsageError:  # saving will say what is wrong
                self._is_unreadable = True
        self.refresh()

    async def save(self) -> None:
        async with self._turn:
            if not self.editor.is_open:
                return
            self.banner.hide()
            try:
                if dispute := await self._take_in():
                    self._ask(*dispute)
                else:
                    self.document.save()
            except ChangedOnDiskError as error:  # within the last moment
                self.banner.show(f"{error} Save again.", "error")
            except FuzzyshellError as error:
                self.banner.show(f"Nothing was saved. {error}", "error")
        self.refresh()

    async def _take_in(self) -> tuple[str, Version, Merge] | None:
        """Brings in any change on disk, in a way that no undo reverses. Gives one that overlaps instead."""
        document, dispute = self.document, None
        if newer := document.newer():
            base, mine = document.saved.text, document.text
            merge = await asyncio.to_thread(Merge, base, mine, newer.text)
            if merge.overlaps:
                dispute = mine, newer, merge
            elif await self.editor.change(mine, merge.text(), is_step=False, base=newer):
                self._dialog.close()
                if merge.text() != mine:
                    document.keep("Before the change on disk", mine)
                    how = "The editor shows the new text." if mine == base else "It is merged with yours."
                    words = f"Another program changed {document.name}. {how}"
                    self.banner.show(words, lines=changed_lines(mine, merge.text()))
        self._conflict.visible = dispute is not None
        return dispute

    def _ask(self, mine: str, newer: Version, merge: Merge) -> None:
        async def choose(prefer_mine: bool) -> None:
            self._dialog.close()
            async with self._turn:
                if await self.editor.change(mine, merge.text(prefer_mine), base=newer):
                    self.document.keep("The file as another program wrote it", newer.text)
                    self.document.keep("My text, before the merge", mine)
                    self._conflict.visible = False
                    self.banner.show(
                        "Merged in the editor. Save to keep it. Both earlier texts are under File."
                    )
            self.refresh()

        with self._dialog.clear(), ui.card().classes("conflict"):
            ui.label(f"Another program changed the same lines of {self.document.name}").classes("title")
            ui.label(
                "Nothing was saved. Choose which of these lines stay. All other changes of both are kept."
            )
            Fragment().show("overlaps", merge.overlaps)
            with ui.element().classes("controls"):
                ui.button("Keep editing", on_click=self._dialog.close).props("flat no-caps")
                ui.button("Keep my lines", on_click=partial(choose, True)).props("outline no-caps")
                ui.button("Take their lines", on_click=partial(choose, False)).props("outline no-caps")
        self._dialog.open()

    def _build_menu(self) -> None:
        document = self.document
        saved = EarlierText("Saved", document.saved.text)
        with self._menu.clear(), ui.list().props("dense"):
            revert = ui.menu_item("Revert to saved", partial(self._go_back, saved))
            revert.enabled = document.text != saved.text and bool(saved.text)
            ui.menu_item("Tidy the layout", self._tidy).enabled = self.session.is_current
            ui.menu_item("Download", self._download)
            if document.earlier:
                ui.item_label("Earlier texts").props("header")
            for each in document.earlier:
                ui.menu_item(each.title, partial(self._go_back, each))

    async def _go_back(self, earlier: EarlierText) -> None:
        await self.editor.replace(self.document.text, earlier.text, "going back")

    async def _tidy(self) -> None:
        text = self.document.text
        try:
            await self.editor.change(text, await asyncio.to_thread(format_text, text, self.document.name))
        except FuzzyshellError as error:
            self.banner.show(str(error), "error")

    def _download(self) -> None:
        ui.download.content(self.document.saved.encode(self.document.text), self.document.name)
