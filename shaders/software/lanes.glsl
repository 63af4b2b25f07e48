// Handing one lane's value to all, on a software driver.
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_ballot : require

// lavapipe has a fast shuffle for up to 8 lanes, and past that a loop, which a broadcast avoids.
#define FROM_LANE(value, lane, lanes) (lanes > 8 ? subgroupBroadcast(value, lane) : subgroupShuffle(value, lane))
