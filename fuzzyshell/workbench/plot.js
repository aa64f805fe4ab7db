// A plotly figure that is drawn only while it is in sight, and let go of when it leaves the page.
const NARROWEST_SCENE = 480; // pixels in which the axes of a 3-D plot fit. With less room it is scaled down.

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
      const width = Math.max(this.$el.clientWidth, layout.scene ? NARROWEST_SCENE : 1);
      Object.assign(this.$el.style, { transform: `scale(${this.$el.clientWidth / width})`, transformOrigin: "0 0" });
      this.Plotly.react(this.$el, data, { ...layout, width }, config);
    },
    reveal() {
      this.$el.parentNode.scrollIntoView({ block: "nearest" });
    },
  },
};
