/* The site's catalogue: the setting that names it, and our copy of it. */
#pragma once

#include "parse.h"

/* One is named, and has not just failed. Never waits. */
bool catalogue_is_offered(void);
bool catalogue_is_secure(void); /* it comes by HTTPS */
/*
 * Fetches it if need be. `server` is a host that is known to answer. The entry is good until the
 * next call of this or of catalogue_is_offered.
 */
int catalogue_look_up(const char *server, const struct file_key *key,
		      struct catalogue_entry *entry);
int catalogue_path(struct ipv4_path *path); /* towards its host, where the streams come from */
void catalogue_drop_nfs(void); /* from later entries, so that a dead server costs its time once */
