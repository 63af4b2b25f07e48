tfvk_add_plugin(simplified SOURCES simplified.c)
