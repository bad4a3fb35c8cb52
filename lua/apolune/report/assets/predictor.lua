---JavaScript that predicts from what report/export.lua writes. The kernels are those of engine/kernel.
return [==[
"use strict";
const unpack = (text) => Float64Array.from(text.split(" "), Number);

function dot(a, b, count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

const PROFILES = {
  constant: () => 1,
  linear: (s) => s,
  matern12: (s) => Math.exp(-Math.sqrt(s)),
  matern32: (s) => (1 + Math.sqrt(3 * s)) * Math.exp(-Math.sqrt(3 * s)),
  matern52: (s) => (1 + Math.sqrt(5 * s) + 5 * s / 3) * Math.exp(-Math.sqrt(5 * s)),
  rational_quadratic: (s, alpha) => (1 + s / (2 * alpha)) ** -alpha,
};

function covariance(kernel) {
  if (kernel.left) {
    const left = covariance(kernel.left), right = covariance(kernel.right);
    return kernel.kind === "sum" ? (a, b) => left(a, b) + right(a, b) : (a, b) => left(a, b) * right(a, b);
  }
  const profile = PROFILES[kernel.kind] ?? ((s) => Math.exp(-s / 2)), isLinear = kernel.kind === "linear";
  return (a, b) => {
    let s = 0;
    for (const { column, level, scale, period, offset } of kernel.terms) {
      const apart = a[column] - b[column];
      const u = level ? +(apart !== 0) : period ? 2 * Math.sin(Math.PI * apart / period) : apart;
      s += (isLinear ? (a[column] - offset) * (b[column] - offset) : u * u) / (scale * scale);
    }
    return kernel.variance * profile(s, kernel.alpha);
  };
}

function gaussianProcess(data) {
  const k = covariance(data.kernel), x = data.x.map(unpack), noise = unpack(data.noise), cholesky = [];
  const solve = (values) => {
    cholesky.forEach((row, i) => { values[i] = (values[i] - dot(row, values, i)) / row[i]; });
    return values;
  };
  const against = (point, count) => solve(Float64Array.from({ length: count }, (_, j) => k(point, x[j])));
  x.forEach((point, i) => {
    const row = against(point, i + 1);
    row[i] = Math.sqrt(row[i] + noise[i] - dot(row, row, i));
    cholesky.push(row);
  });
  const whitened = solve(unpack(data.y).map((y) => y - data.mean)), n = x.length;
  return (point) => {
    const v = against(point, n);
    return [data.mean + dot(v, whitened, n), k(point, point) - dot(v, v, n)];
  };
}

function polynomial(data) {
  const coefficients = unpack(data.coefficients), root = data.root.map(unpack);
  return (point) => {
    const part = ({ column, power, contrast }) => (contrast ? contrast[point[column]] : point[column] ** power);
    const row = data.columns.map((parts) => parts.reduce((product, each) => product * part(each), 1));
    const v = root[0].map((_, k) => row.reduce((sum, value, j) => sum + value * root[j][k], 0));
    return [dot(row, coefficients, row.length), data.variance * dot(v, v, v.length)];
  };
}

const INVERSES = { none: (z) => z, log: Math.exp, lognormal: Math.exp, sqrt: (z) => Math.max(z, 0) ** 2 };

function applies(factors, values, j) {
  const { parent, applies: levels } = factors[j];
  return parent === undefined || (levels.includes(values[parent]) && applies(factors, values, parent));
}

// A function from a value for each factor, with a category as its index, to the mean and its interval.
function predictor(response, factors) {
  const latent = response.process ? gaussianProcess(response.process) : polynomial(response.polynomial);
  const inverse = INVERSES[response.scale];
  return (values) => {
    const point = Float64Array.from(response.encoding.base);
    factors.forEach((factor, j) => {
      const value = applies(factors, values, j) ? values[j] : factor.lower;
      for (const { column, levels, start, slope, from } of response.encoding.moves[j]) {
        point[column] = levels ? levels[value] : start + slope * ((factor.log ? Math.log(value) : value) - from);
      }
    });
    const [mean, variance] = latent(point);
    const half = response.multiple * Math.sqrt(Math.max(variance, 0) + (response.hidden || 0));
    const shift = response.scale === "lognormal" ? Math.max(variance, 0) / 2 : 0;
    return { mean: inverse(mean + shift), lower: inverse(mean - half), upper: inverse(mean + half) };
  };
}
]==]
