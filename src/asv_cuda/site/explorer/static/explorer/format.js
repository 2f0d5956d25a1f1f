// Values, changes and dates as people read them, in the same way as on the overview.
"use strict";

const Format = (() => {
  const NOTHING = "–";
  const SECONDS = [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
    [1e-9, "ns"],
    [1e-12, "ps"],
  ];
  const PREFIXES = [
    [1e12, "T"],
    [1e9, "G"],
    [1e6, "M"],
  ];

  function number(value, digits = 4) {
    if (Math.abs(value) >= 1e5) return Math.round(value).toLocaleString("en");
    return Math.abs(value) >= 10 ** (digits - 1)
      ? value.toFixed(0)
      : String(Number(value.toPrecision(digits)));
  }

  // Nothing for a value under a million.
  function withPrefix(value, digits) {
    const [scale, prefix] = PREFIXES.find(([size]) => Math.abs(value) >= size) ?? [];
    return scale && `${number(value / scale, digits)} ${prefix}`;
  }

  function amount(value, unit, digits = 4) {
    if (!Number.isFinite(value)) return NOTHING;
    if (unit === "flag" && (value === 0 || value === 1)) return value ? "yes" : "no";
    const prefixed = (unit === "bytes" || unit.trimEnd().endsWith("/s")) && withPrefix(value, digits);
    if (prefixed) return prefixed + (unit.includes("bytes") ? unit.replaceAll("bytes", "B") : ` ${unit}`);
    if (unit === "seconds") {
      const rounded = Math.abs(Number(value.toPrecision(digits)));
      const [scale, symbol] = SECONDS.find(([size]) => rounded >= size) ?? SECONDS.at(value ? -1 : 0);
      return `${number(value / scale, digits)} ${symbol}`;
    }
    const suffix = unit.startsWith("x ") ? "×" : unit === "%" ? "%" : unit === "unit" ? "" : ` ${unit}`;
    return number(value, digits) + suffix;
  }

  // An axis names its unit once, in its caption. Its ticks get as many digits as tell them apart.
  function ticks(values, unit) {
    const shown = unit === "seconds" || unit === "%" || unit.startsWith("x ") ? unit : "unit";
    const tick = (value) => (shown === "unit" && withPrefix(value, 15)) || amount(value, shown, 9);
    return values.map((value) => (value === null ? "" : tick(value)));
  }

  function ratio({ multipleOf }) {
    return multipleOf && `a multiple of ${multipleOf}`;
  }

  // However small it is, it never reads as zero.
  function percent(share) {
    return `${share < 0.001 ? (100 * share).toPrecision(1) : (100 * share).toFixed(1)}%`;
  }

  function change(before, after) {
    if (!Number.isFinite(before) || !Number.isFinite(after)) return NOTHING;
    if (before === after) return "0%";
    if (before === 0) return "from zero";
    return (after > before ? "+" : "-") + percent(Math.abs((after - before) / before));
  }

  function limit({ limit, isControl }) {
    if (isControl) return "control";
    return limit === null ? "only shown" : limit ? `limit ${number(100 * limit)}%` : "any worsening counts";
  }

  function day(milliseconds) {
    return new Date(milliseconds).toISOString().slice(0, 10);
  }

  function count(amount, noun) {
    return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
  }

  return { amount, ticks, ratio, percent, change, limit, day, count };
})();
