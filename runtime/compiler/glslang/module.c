#include "compiler/glslang/module.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void start(void)
{
    glslang_initialize_process();
}

static tfvk_status fail(tfvk_error *err, tfvk_status status, const char *message)
{
    snprintf(err->message, sizeof err->message, "%s", message);
    return err->status = status;
}

static tfvk_status translate(const glslang_input_t *input, glslang_shader_t *shader,
                             glslang_program_t *program, spirv_code *out, tfvk_error *err)
{
    if (!glslang_shader_preprocess(shader, input) || !glslang_shader_parse(shader, input))
        return fail(err, TFVK_ERR_DEVICE, glslang_shader_get_info_log(shader));
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, (int)input->messages))
        return fail(err, TFVK_ERR_DEVICE, glslang_program_get_info_log(program));

    glslang_program_SPIRV_generate(program, input->stage);
    out->size = glslang_program_SPIRV_get_size(program) * sizeof *out->words;
    if (!(out->words = malloc(out->size)))
        return fail(err, TFVK_ERR_MEMORY, "out of host memory");
    glslang_program_SPIRV_get(program, out->words);
    return TFVK_OK;
}

static tfvk_status compile(const char *glsl, spirv_code *out, tfvk_error *err)
{
    const bool needs_1_3 = strstr(glsl, "#extension GL_NV_cooperative_matrix2");
    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = needs_1_3 ? GLSLANG_TARGET_VULKAN_1_3 : GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = needs_1_3 ? GLSLANG_TARGET_SPV_1_6 : GLSLANG_TARGET_SPV_1_5,
        .code = glsl,
        .default_version = 460,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = glslang_default_resource(),
    };
    *out = (spirv_code){0};
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    const tfvk_status status = translate(&input, shader, program, out, err);
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return status;
}

TFVK_EXPORTED_ const glsl_compiler tfvk_glsl_compiler = compile;
