// Only what Sphinx marked as maths is typeset, so a dollar sign in a product's name stays text.
window.MathJax = {
  jax: ["input/TeX", "output/HTML-CSS"],
  tex2jax: { ignoreClass: "page", processClass: "math" },
  "HTML-CSS": {
    availableFonts: [],
    preferredFont: null,
    webFont: "STIX-Web",
    imageFont: null,
    // MathJax's own blank font is about:blank, which a page on disk may not load.
    styles: { "@font-face": { "font-family": "MathJax_Blank", src: "local('MathJax_Blank')" } },
  },
  messageStyle: "none",
  showMathMenu: false,
  "fast-preview": { disabled: true },
};
