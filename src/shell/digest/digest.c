/* md5sum and its kin, by BearSSL. */
#include <bearssl/bearssl_hash.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/sha256.h>
#include "../shell.h"

#define SLICE_BYTES (64 * KIB) /* for each call, during which interrupts are masked */
#define MOST_DIGEST_BYTES br_sha512_SIZE

struct digest {
	const br_hash_class *kind;
	br_hash_compat_context context;
	struct span slice;
	uint8_t value[MOST_DIGEST_BYTES]; /* of all the slices so far */
};

static int library_step(void *argument)
{
	struct digest *digest = argument;

	if (!digest->context.vtable)
		digest->kind->init(&digest->context.vtable);
	if (digest->slice.len)
		digest->kind->update(&digest->context.vtable, digest->slice.data,
				     digest->slice.len);
	digest->kind->out(&digest->context.vtable, digest->value);
	return 0;
}

static int digest_text(const br_hash_class *kind, struct span rest, char *text)
{
	struct digest digest = { .kind = kind };
	int rc;

	do {
		span_take(&rest, MIN(rest.len, SLICE_BYTES), &digest.slice);
		platform_library_call(library_step, &digest);
		rc = task_yield();
	} while (rest.len && !rc);
	for (size_t i = 0; i < (kind->desc >> BR_HASHDESC_OUT_OFF & BR_HASHDESC_OUT_MASK); i++)
		format(text + 2 * i, 3, "%02x", digest.value[i]);
	return rc;
}

/* The setting gets the bytes, to be printed as hexraw unless the reference names another type. */
static int store(const char *reference, const char *hex)
{
	const char *type = strchr(reference, ':');
	int name_len = type ? type - reference : (int)strlen(reference);
	char *raw = mem_format("%.*s:hexraw", name_len, reference), *text = NULL;
	int rc = raw ? settings_set(raw, hex) : -ENOMEM;

	if (!rc && type)
		rc = settings_get(reference, &text) ?: settings_set(reference, text);
	mem_free(text);
	mem_free(raw);
	return rc;
}

static int sum(const struct call *call, const br_hash_class *kind)
{
	const char *setting = call_option(call, 's');
	int rc = 0;

	for (unsigned int i = 0; i < call->count && !rc; i++) {
		struct image *image = image_find(call->operands[i]);
		char text[2 * MOST_DIGEST_BYTES + 1];

		if (!image)
			rc = image_download(&(struct image_request){ .url = call->operands[i] },
					    &image);
		if (!rc)
			rc = digest_text(kind, image_bytes(image), text);
		if (!rc && setting)
			rc = store(setting, text);
		else if (!rc)
			console_printf("%s  %s\n", text, image->name);
	}
	return rc;
}

static int md5sum(const struct call *call)
{
	return sum(call, &br_md5_vtable);
}
COMMAND(md5sum, "md5sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER, "Print the MD5 of images.");

static int sha1sum(const struct call *call)
{
	return sum(call, &br_sha1_vtable);
}
COMMAND(sha1sum, "sha1sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER,
	"Print the SHA-1 of images.");

static int sha224sum(const struct call *call)
{
	return sum(call, &br_sha224_vtable);
}
COMMAND(sha224sum, "sha224sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER,
	"Print the SHA-224 of images.");

static int sha256sum(const struct call *call)
{
	br_hash_class kind = br_sha256_vtable;

	kind.update = sha256_library_update;
	return sum(call, &kind);
}
COMMAND(sha256sum, "sha256sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER,
	"Print the SHA-256 of images.");

static int sha384sum(const struct call *call)
{
	return sum(call, &br_sha384_vtable);
}
COMMAND(sha384sum, "sha384sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER,
	"Print the SHA-384 of images.");

static int sha512sum(const struct call *call)
{
	return sum(call, &br_sha512_vtable);
}
COMMAND(sha512sum, "sha512sum", "set=SETTING", "URL|IMAGE...", 1, ANY_NUMBER,
	"Print the SHA-512 of images.");
