// CodeMirror for .frules. The browser owns the text: it sends the whole of it, and only it changes it.
import * as CM from "nicegui-codemirror";

const WORD = /[\p{L}_][\p{L}\p{M}\p{N}_]*/gu;
const TOKEN = new RegExp(
  String.raw`(?<comment>#.*)|(?<string>["“„][^"“”]*["“”]?|'[^']*')|\x60[^\x60]*\x60|(?<word>${WORD.source})` +
    String.raw`|(?<number>\.?\d[\d_.]*(?:[eE][-+]?\d+)?)`,
  "gu",
);
const PIECE = /[^]{1,100000}/gu; // the socket takes a megabyte at a time
const ROW = /^\s*\|/; // of a table

function decorating(options) {
  const matcher = new CM.MatchDecorator(options);
  const plugin = (view) => ({
    marks: matcher.createDeco(view),
    update({ view, docChanged, viewportChanged }) {
      // The matcher's own update leaves the marks behind after a change that is out of sight.
      if (docChanged || viewportChanged) this.marks = matcher.createDeco(view);
    },
  });
  return CM.ViewPlugin.define(plugin, { decorations: (each) => each.marks });
}

function highlighting(kinds) {
  return decorating({
    regexp: TOKEN,
    decoration({ groups }) {
      const kind = groups.word ? kinds.get(groups.word.toLowerCase()) : Object.keys(groups).find((k) => groups[k]);
      return kind ? CM.Decoration.mark({ class: `token-${kind}` }) : null;
    },
  });
}

// They do not wrap, which would break their columns.
const tableRows = decorating({
  regexp: new RegExp(ROW, "g"),
  decorate: (add, from) => add(from, from, CM.Decoration.line({ class: "table-row" })),
});

// The keywords and the file's own words. They are offered unasked only for a word that is not yet one of them.
function completions(context, keywords) {
  const { state, pos, explicit } = context;
  const line = state.doc.lineAt(pos);
  const last = [...line.text.slice(0, pos - line.from).matchAll(TOKEN)].at(-1);
  const typed = last && line.from + last.index + last[0].length === pos ? last : null;
  if (typed ? !typed.groups.word || (!explicit && typed[0].length < 2) : !explicit) return null;
  const from = pos - (typed?.[0].length ?? 0);
  const found = [...state.doc.toString().matchAll(TOKEN)].filter((match) => match.index !== from);
  const words = new Set([...found.map((match) => match.groups.word).filter(Boolean), ...keywords]);
  const start = typed?.[0].toLowerCase() ?? "";
  const fitting = [...words].filter((word) => word.toLowerCase().startsWith(start));
  if (!explicit && fitting.some((word) => word.length === start.length)) return null;
  return { from, options: fitting.map((label) => ({ label })), filter: false };
}

// Tab takes a completion. Enter does only after Ctrl+Space: otherwise it is meant to end the line.
function completing(keywords) {
  let isWanted = false;
  const autocomplete = (context) => ((isWanted = context.explicit), completions(context, keywords));
  const isListed = (view) => view.dom.querySelector(".cm-tooltip-autocomplete") !== null;
  const take = (view) => {
    isWanted = true;
    return CM.runScopeHandlers(view, new KeyboardEvent("keydown", { key: "Enter" }), "editor");
  };
  const keys = [
    { key: "Enter", run: (view) => isListed(view) && !isWanted && CM.insertNewlineAndIndent(view) },
    { key: "Tab", run: (view) => isListed(view) && take(view) },
  ];
  return [CM.Prec.highest(CM.keymap.of(keys)), CM.EditorState.languageData.of(() => [{ autocomplete }])];
}

class Message extends CM.WidgetType {
  constructor(finding) {
    super();
    this.finding = finding;
  }
  eq(other) {
    return this.finding.message === other.finding.message;
  }
  toDOM() {
    const { severity, message } = this.finding;
    return Object.assign(document.createElement("div"), { className: `message ${severity}`, textContent: message });
  }
}

function decorations(doc, finding) {
  const line = doc.line(Math.min(finding.line, doc.lines));
  const place = (count) => line.from + [...line.text].slice(0, count).join("").length; // Python counts code points
  const [from, to] = [place(finding.column - 1), place(finding.column - 1 + finding.length)];
  const attributes = { title: finding.message };
  if (finding.severity === "note") {
    return [CM.Decoration.line({ class: `noted ${finding.code}`, attributes }).range(line.from)];
  }
  const message = CM.Decoration.widget({ widget: new Message(finding), block: true, side: 1 }).range(line.to);
  const underline = CM.Decoration.mark({ class: `underline ${finding.severity}`, attributes });
  return from < to ? [message, underline.range(from, to)] : [message];
}

const setFindings = CM.StateEffect.define();
const findings = CM.StateField.define({
  create: () => CM.Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const fresh = effects.find((effect) => effect.is(setFindings));
    return fresh ? CM.Decoration.set(fresh.value.flatMap((each) => decorations(newDoc, each)), true) : marks.map(changes);
  },
  provide: (field) => CM.EditorView.decorations.from(field),
});

// The text builds on one version of the file. A step that takes in another says so, and undoing it goes back.
const setBase = CM.StateEffect.define();
const basesUndone = CM.invertedEffects.of(({ effects }) =>
  effects.filter((each) => each.is(setBase)).map(({ value: [from, to] }) => setBase.of([to, from])),
);

// Whether an undo or a redo would come to these stretches. It would put old pieces into a line that has been replaced.
function historyReaches(start, edits) {
  return [CM.undo, CM.redo].some((command) => {
    let [state, stretches, isReached] = [start, edits, false];
    const dispatch = ({ changes, state: next }) => {
      isReached = stretches.some(([from, to]) => changes.touchesRange(from, to));
      stretches = stretches.map(([from, to]) => [changes.mapPos(from), changes.mapPos(to)]);
      state = next;
    };
    while (!isReached && command({ state, dispatch }));
    return isReached;
  });
}
const basics = new CM.Compartment(); // taking them out and putting them back empties the history

export default {
  template: "<div></div>",
  props: { keywords: Object, words: Array },
  mounted() {
    this.$emit("ready");
  },
  methods: {
    open(text) {
      const lock = new CM.Compartment();
      this.view = new CM.EditorView({
        doc: text,
        parent: this.$el,
        extensions: [
          completing(this.words),
          basics.of(CM.basicSetup),
          CM.EditorView.lineWrapping,
          CM.EditorView.scrollMargins.of(() => ({ bottom: 50 })), // room for a message under the last line
          CM.placeholder("Type your rules here, or choose a start on the right."),
          CM.indentUnit.of("    "),
          CM.keymap.of([CM.indentWithTab]),
          CM.EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
          CM.EditorView.contentAttributes.of({ "aria-label": "Rules" }),
          CM.EditorView.domEventHandlers({ blur: () => this.flush() }),
          CM.EditorView.updateListener.of(this.updated),
          highlighting(new Map(Object.entries(this.keywords))),
          tableRows,
          findings,
          basesUndone,
          lock.of([]),
        ],
      });
      // What is typed while the server is away would be lost when the page reloads.
      const freeze = (is) => this.view.dispatch({ effects: lock.reconfigure(CM.EditorState.readOnly.of(is)) });
      window.socket.on("disconnect", () => freeze(true));
      window.socket.on("connect", () => (freeze(false), this.edited()));
      window.addEventListener("beforeunload", () => this.flush());
      window.addEventListener("keydown", this.pressed);
    },
    pressed(event) {
      const key = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase();
      const hasOwnUndo = event.target.closest?.(".cm-editor, input:not([type=checkbox], [readonly])");
      const action = { s: "save", z: !hasOwnUndo && "undo" }[key];
      if (!action) return;
      event.preventDefault();
      this.flush();
      this.$emit(action);
    },
    updated({ transactions, docChanged, state }) {
      const base = transactions.flatMap((each) => each.effects).findLast((each) => each.is(setBase));
      if (base) this.base = base.value[1];
      if (base || docChanged) this.edited();
      const line = state.doc.lineAt(state.selection.main.head);
      const isTyped = transactions.some((each) => each.docChanged && each.annotation(CM.Transaction.userEvent));
      if (isTyped && ROW.test(line.text)) this.row = line.number;
    },
    edited() {
      this.pending ??= setTimeout(this.flush, this.view.state.doc.length / 1000);
    },
    flush() {
      if (!this.pending) return;
      clearTimeout(this.pending);
      const { base, row } = this;
      this.pending = this.base = this.row = null;
      const pieces = this.text().match(PIECE) ?? [""];
      pieces.forEach((text, index) => this.$emit("piece", { text, index, count: pieces.length, base, row }));
    },
    text() {
      return this.view.state.doc.toString();
    },
    change(expected, edits, isStep, bases) {
      if (this.text() !== expected) return false;
      if (bases && !isStep && historyReaches(this.view.state, edits)) {
        for (const each of [[], CM.basicSetup]) this.view.dispatch({ effects: basics.reconfigure(each) });
      }
      this.view.dispatch({
        changes: edits.map(([from, to, insert]) => ({ from, to, insert })),
        effects: bases ? setBase.of(bases) : [],
        annotations: isStep ? CM.isolateHistory.of("full") : CM.Transaction.addToHistory.of(false),
      });
      if (isStep) this.view.focus();
      this.flush();
      return true;
    },
    // Below the block that the cursor is in.
    insert(block) {
      const { doc, selection } = this.view.state;
      let line = doc.lineAt(selection.main.head);
      while (line.number < doc.lines && /^\s+\S/.test(doc.line(line.number + 1).text)) line = doc.line(line.number + 1);
      const isAfterGap = !line.text.trim() && (line.number === 1 || !doc.line(line.number - 1).text.trim());
      const lead = isAfterGap ? "" : line.text.trim() ? "\n\n" : "\n";
      const hasGap = line.number < doc.lines && !doc.line(line.number + 1).text.trim();
      this.view.dispatch({
        changes: { from: line.to, insert: lead + block + (hasGap ? "" : "\n") },
        selection: { anchor: line.to + lead.length + block.length },
        annotations: CM.isolateHistory.of("full"),
        scrollIntoView: true,
      });
      this.view.focus();
    },
    undo() {
      CM.undo(this.view);
      this.view.focus();
    },
    annotate(list) {
      this.view.dispatch({ effects: setFindings.of(list) });
    },
    reveal(number) {
      const { doc } = this.view.state;
      const anchor = doc.line(Math.min(number, doc.lines)).from;
      this.view.dispatch({ selection: { anchor }, effects: CM.EditorView.scrollIntoView(anchor, { y: "center" }) });
      this.view.focus();
    },
  },
};
