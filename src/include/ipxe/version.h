/* The version stands here and nowhere else; the Makefile reads these three lines. */
#pragma once

#define IBBOOT_VERSION_MAJOR 0
#define IBBOOT_VERSION_MINOR 2
#define IBBOOT_VERSION_PATCH 0

#define VERSION_TEXT_OF(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(...) VERSION_TEXT_OF(__VA_ARGS__)
#define IBBOOT_VERSION \
	VERSION_TEXT(IBBOOT_VERSION_MAJOR, IBBOOT_VERSION_MINOR, IBBOOT_VERSION_PATCH)

#ifndef __ASSEMBLER__
/* What it was built from: "73cd83c", or "73cd83c-dirty" after edits. The build supplies it. */
extern const char ibboot_commit[];
#endif
