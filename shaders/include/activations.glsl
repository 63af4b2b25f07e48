// Activations and their slopes. All are finite for finite inputs, and pass NaN on.

// Without the clamp, exp overflows. `tanh` is avoided: drivers' versions overflow or lose digits.
vec4 sigmoid(vec4 x) { return 1.0 / (1.0 + exp(clamp(-x, -80.0, 80.0))); }

// Near 0 the difference would lose digits, so a series takes over.
vec4 tanh_of(vec4 x)
{
    const vec4 s = x * x;
    const vec4 series = x * (1.0 + s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835)))));
    return mix(series, 2.0 * sigmoid(2.0 * x) - 1.0, greaterThan(s, vec4(0.0625)));
}

// The same holds for log(1 + t).
vec4 softplus(vec4 x)
{
    const vec4 t = exp(-abs(x)), series = t * (1.0 + t * (-0.5 + t * (1.0 / 3 - 0.25 * t)));
    return max(x, 0.0) + mix(series, log(1.0 + t), greaterThan(t, vec4(0.03)));
}

// From the result, which the backward pass mostly needs anyway. The input is then not kept.
vec4 softplus_slope(vec4 y)
{
    const vec4 series = y * (1.0 + y * (-0.5 + y * (1.0 / 6 - y / 24)));
    return mix(series, 1.0 - exp(-y), greaterThan(y, vec4(0.03)));
}

vec4 relu(vec4 x) { return mix(x, vec4(0), lessThan(x, vec4(0))); }
vec4 relu_slope(vec4 x) { return vec4(greaterThan(x, vec4(0))); }

vec4 silu(vec4 x) { return x * sigmoid(x); }

vec4 silu_slope(vec4 x)
{
    const vec4 s = sigmoid(x);
    return s + x * s * (1.0 - s);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), and 2u is x (GELU_LINEAR + GELU_CUBIC x^2).
const float GELU_LINEAR = 1.5957691216057308, GELU_CUBIC = 0.07135481627260025;

vec4 gelu_tanh(vec4 x) { return x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x)); }

vec4 gelu_tanh_slope(vec4 unbounded)
{
    const vec4 x = clamp(unbounded, -10.0, 10.0);
    const vec4 s = sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x));
    return s + x * s * (1.0 - s) * (GELU_LINEAR + 3.0 * GELU_CUBIC * x * x);
}

vec4 normal_density(vec4 x) { return 0.3989422804014327 * exp(max(-0.5 * x * x, -80.0)); }

// Abramowitz and Stegun 26.2.17, good to 7.5e-8.
vec4 normal_distribution(vec4 x)
{
    const vec4 t = 1.0 / (1.0 + 0.2316419 * abs(x));
    const vec4 tail = normal_density(x) * t *
        (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
    return mix(1.0 - tail, tail, lessThan(x, vec4(0)));
}

vec4 gelu(vec4 x) { return x * normal_distribution(x); }
vec4 gelu_slope(vec4 x) { return normal_distribution(x) + x * normal_density(x); }
