// The files of shaders/, and the prelude of exports, which the build embeds.
#pragma once

typedef struct template_file {
    const char *name; // Without its folder.
    const char *text;
} template_file;

extern const template_file template_files[]; // Up to one with no name.
extern const char templates_digest[];        // Changes when any of them does.

const char *template_named(const char *name); // NULL if there is none.
