/* URLs (RFC 3986), as scripts write them: they may hold spaces and other unescaped bytes. */
#pragma once

#include <ipxe/ipv4.h>

#define URL_MAX_BYTES 16384

/* Points into the text that was parsed. */
struct url {
	struct span scheme;
	struct span credentials; /* "user:password", still escaped */
	struct span authority;	 /* host and port, as written */
	char host[256];
	uint16_t port; /* 0 if it is left out */
	struct span path;
	struct span target; /* the path and the query */
};

bool url_is_absolute(const char *text);
/* It has "user:password@" but no "//", so taking it for a path would give the password away. */
bool url_is_mistyped(const char *text);
int url_parse(const char *text, struct url *url);

/* Each returns a string for the caller to free, or NULL with a sentence stored. */
char *url_resolve(const struct url *base, const char *reference);
char *url_of_tftp_path(ipv4_t server, const char *path); /* takes the path literally */
char *url_escape(struct span target);	  /* leaves nothing that could break a request line */
char *url_escape_field(const char *text); /* a key or a value of a form */
char *url_unescape(struct span text);
char *url_without_password(const char *text); /* for printing; any text will do */
