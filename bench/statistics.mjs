/** Interpolates between the two nearest values, so that the median of an even number of them is their mean. */
export function percentile(values, percent) {
  const sorted = Float64Array.from(values).sort();
  const place = ((sorted.length - 1) * percent) / 100;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** The median of each number in objects of one shape. */
export function medians(samples) {
  if (typeof samples[0] === "number") return percentile(samples, 50);
  return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, medians(samples.map((sample) => sample[key]))]));
}
