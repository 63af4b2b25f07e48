// Every kernel starts with this. Masks, the loss scale and the test for divergence rely on infinities
// and NaNs, which a driver may assume away unless it is asked to keep them.
#ifdef KEEP_INFINITIES
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4466], 4461, 32); // SignedZeroInfNanPreserve
#endif
