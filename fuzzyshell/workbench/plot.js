// A plotly figure that is drawn only while it is in sight, and let go of when it leaves the page.
export default {
  template: "<div></div>",
  props: { figure: Object, config: Object },
  watch: {
    figure() {
      this.isDrawn = false;
      this.draw();
    },
  },
  async mounted() {
    ({ Plotly: this.Plotly } = await import("nicegui-plotly"));
    if (!this.$el.isConnected) return;
    this.observers = [
      new IntersectionObserver((sightings) => ((this.isInSight = sightings.at(-1).isIntersecting), this.draw())),
      new ResizeObserver(() => ((this.isDrawn = false), this.draw())),
    ];
    this.observers.forEach((each) => each.observe(this.$el));
  },
  unmounted() {
    this.observers?.forEach((each) => each.disconnect());
    setTimeout(() => this.Plotly?.purge(this.$el), 2000); // plotly's own timers must run out first
  },
  methods: {
    draw() {
      if (this.isDrawn || !this.isInSight) return;
      this.isDrawn = true;
      const { data, layout } = JSON.parse(JSON.stringify(this.figure)); // plotly writes in what it is given
      const config = { ...this.config, responsive: false };
      const width = this.$el.clientWidth;
      if (layout.scene) layout.height = Math.min(layout.height, 0.7 * width); // a scene fits only its height
      this.Plotly.react(this.$el, data, { ...layout, width }, config);
    },
    reveal() {
      this.$el.parentNode.scrollIntoView({ block: "nearest" });
    },
  },
};
