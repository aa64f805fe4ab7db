// CodeMirror for .frules. The browser owns the text: it sends the whole of it, and only it changes it.
import * as CM from "nicegui-codemirror";

const WORD = /[\p{L}_][\p{L}\p{M}\p{N}_]*/gu;
const TOKEN = new RegExp(
  String.raw`(?<comment>#.*)|(?<string>["“„][^"“”]*["“”]?|'[^']*')|\x60[^\x60]*\x60|(?<word>${WORD.source})` +
    String.raw`|(?<number>\.?\d[\d_.]*(?:[eE][-+]?\d+)?)`,
  "gu",
);
const PIECE = /[^]{1,100000}/gu; // the socket takes a megabyte at a time

function highlighting(kinds) {
  const matcher = new CM.MatchDecorator({
    regexp: TOKEN,
    decoration({ groups }) {
      const kind = groups.word ? kinds.get(groups.word.toLowerCase()) : Object.keys(groups).find((k) => groups[k]);
      return kind ? CM.Decoration.mark({ class: `token-${kind}` }) : null;
    },
  });
  const plugin = (view) => ({
    marks: matcher.createDeco(view),
    update(update) {
      this.marks = matcher.updateDeco(update, this.marks);
    },
  });
  return CM.ViewPlugin.define(plugin, { decorations: (each) => each.marks });
}

function completion(context) {
  if (!context.explicit) return null; // unasked, it would take the Enter that was meant to end the line
  const typed = context.matchBefore(new RegExp(WORD.source, "u"));
  const found = [...context.state.doc.toString().matchAll(TOKEN)].filter((m) => m.index !== typed?.from);
  const words = new Set(found.map((match) => match.groups.word).filter(Boolean));
  return { from: typed?.from ?? context.pos, options: [...words].map((label) => ({ label })), validFor: /^\S*$/ };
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

export default {
  template: "<div></div>",
  props: { keywords: Object },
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
          CM.basicSetup,
          CM.EditorView.lineWrapping,
          CM.EditorView.scrollMargins.of(() => ({ bottom: 50 })), // room for a message under the last line
          CM.indentUnit.of("    "),
          CM.keymap.of([CM.indentWithTab]),
          CM.EditorState.languageData.of(() => [{ commentTokens: { line: "#" }, autocomplete: completion }]),
          CM.EditorView.contentAttributes.of({ "aria-label": "Rules" }),
          CM.EditorView.domEventHandlers({ blur: () => this.flush() }),
          CM.EditorView.updateListener.of((update) => update.docChanged && this.edited()),
          highlighting(new Map(Object.entries(this.keywords))),
          findings,
          lock.of([]),
        ],
      });
      // What is typed while the server is away would be lost when the page reloads.
      const freeze = (is) => this.view.dispatch({ effects: lock.reconfigure(CM.EditorState.readOnly.of(is)) });
      window.socket.on("disconnect", () => freeze(true));
      window.socket.on("connect", () => (freeze(false), this.edited()));
      window.addEventListener("beforeunload", () => this.flush());
      window.addEventListener("keydown", (event) => {
        if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
        event.preventDefault();
        this.flush();
        this.$emit("save");
      });
    },
    edited() {
      this.pending ??= setTimeout(this.flush, this.view.state.doc.length / 1000);
    },
    flush() {
      if (!this.pending) return;
      clearTimeout(this.pending);
      this.pending = null;
      const pieces = this.view.state.doc.toString().match(PIECE) ?? [""];
      pieces.forEach((text, index) => this.$emit("piece", { text, index, count: pieces.length }));
    },
    swap(expected, text) {
      if (this.view.state.doc.toString() !== expected) return false;
      const { scrollDOM, state } = this.view;
      const top = this.view.lineBlockAtHeight(scrollDOM.scrollTop).from;
      this.view.dispatch({
        changes: { from: 0, to: state.doc.length, insert: text },
        selection: { anchor: Math.min(state.selection.main.head, text.length) },
        effects: [setFindings.of([]), CM.EditorView.scrollIntoView(Math.min(top, text.length), { y: "start" })],
        annotations: CM.isolateHistory.of("full"),
      });
      this.flush();
      return true;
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
