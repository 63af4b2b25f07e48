# What the matrix kernels need, and Debian 12 lacks. tools/dev installs it into build/toolchain.
name: tfvk
channels:
  - conda-forge
dependencies:
  - glslang>=15.3
  - libvulkan-headers>=1.4.311
