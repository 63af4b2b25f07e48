// Rows of the optimizer's two small tensors; runtime/optim/adamw.h is the host's side.

// hyper
const uint RATES = 0;  // rate, weight decay, epsilon, clip
const uint BETAS = 1;  // 1 - beta1, 1 - beta2

// state
const uint SCALING = 0;  // loss scale, steps since it changed
const uint PROGRESS = 1; // 1 - beta1^t, 1 - beta2^t, the gradients' factor (0 skips the step), their norm
