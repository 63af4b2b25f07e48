tfvk_add_plugin(simplified
    SOURCES simplified.c shaping.c
    SHADERS shaping.comp shaping_backward.comp)
