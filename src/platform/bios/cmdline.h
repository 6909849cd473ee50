/* The parts of Linux command lines that concern a boot loader. */
#pragma once

#include <ipxe/span.h>

#define VIDEO_MODE_NORMAL 0xffff

struct loader_options {
	uint16_t video_mode; /* vga= */
	uint64_t memory_end; /* mem= */
};

/* Leaves alone the members that the command line does not set. */
int cmdline_parse_options(const char *cmdline, struct loader_options *options);

/* Copies our own command line without the words that boot loaders add. Returns the length. */
size_t cmdline_to_script(struct span cmdline, char *script);
