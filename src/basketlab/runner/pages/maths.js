// Only what Sphinx marked as maths is typeset, so a dollar sign in a product's name stays text.
window.MathJax = {
  jax: ["input/TeX", "output/HTML-CSS"],
  tex2jax: { ignoreClass: "page", processClass: "math" },
  "HTML-CSS": { availableFonts: [], preferredFont: null, webFont: "STIX-Web", imageFont: null },
  messageStyle: "none",
  showMathMenu: false,
  "fast-preview": { disabled: true },
};
