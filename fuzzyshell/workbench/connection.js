// Says when the server does not answer, since everything on the page would otherwise still look current.
const PATIENCE = 8000; // milliseconds without a beat. A suspended command keeps its socket open.

export default {
  template: `<div v-if="isLost" class="banner error lost" role="alert">
    <span>The workbench is not answering, so there are no results and nothing can be saved. Is the command still running?</span>
    <button @click="download">Download my text</button></div>`,
  props: { editor: Number, file: String },
  data: () => ({ isLost: false }),
  mounted() {
    // Without the command, this page has the only copy of an unsaved text.
    window.addEventListener("beforeunload", (event) => this.isLost && this.text() !== this.safe && event.preventDefault());
  },
  methods: {
    text() {
      return getElement(this.editor).text();
    },
    beat(isUnsaved) {
      if (!isUnsaved) this.safe = this.text();
      if (!this.timer) window.socket.on("disconnect", () => (this.isLost = true));
      clearTimeout(this.timer);
      this.isLost = false;
      this.timer = setTimeout(() => (this.isLost = true), PATIENCE);
    },
    download() {
      this.safe = this.text();
      const href = URL.createObjectURL(new Blob([this.safe]));
      Object.assign(document.createElement("a"), { href, download: this.file }).click();
    },
  },
};
