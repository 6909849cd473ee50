#include <bearssl/bearssl_pem.h>
#include <ipxe/der.h>
#include <ipxe/platform.h>
#include "files.h"

#define MOST_BYTES (256 * KIB) /* it is decoded in one call, with interrupts masked */

int operand_image(const struct call *call, unsigned int index, struct image **image)
{
	struct image_request request = {
		.url = call->operands[index],
		.stall_ms = call_number(call, 't', 0),
		.quiet = call_option(call, 'q'),
	};

	*image = image_find(request.url);
	/* A script that names its own file means the one on the server. */
	return *image && !(*image)->running ? 0 : image_download(&request, image);
}

struct decoding {
	struct span text;
	uint8_t *bytes; /* as long as the text, so they always fit */
	size_t len;
};

static void append(void *context, const void *bytes, size_t len)
{
	struct decoding *decoding = context;

	memcpy(decoding->bytes + decoding->len, bytes, len);
	decoding->len += len;
}

static int library_decode(void *argument)
{
	struct decoding *decoding = argument;
	struct span pieces[] = { decoding->text, span_of("\n", 1) }; /* the last line may lack it */
	br_pem_decoder_context decoder;
	int last_event = 0;

	br_pem_decoder_init(&decoder);
	br_pem_decoder_setdest(&decoder, append, decoding);
	for (struct span *rest = pieces; rest < pieces + ARRAY_SIZE(pieces); rest++) {
		while (rest->len && last_event != BR_PEM_ERROR) {
			span_take(rest, br_pem_decoder_push(&decoder, rest->data, rest->len), NULL);
			last_event = br_pem_decoder_event(&decoder) ?: last_event;
		}
	}
	return last_event == BR_PEM_END_OBJ ? 0 : -EBADMSG;
}

int image_as_der(const struct image *image, struct span *der)
{
	*der = span_of(NULL, 0);
	if (!image->len || image->len > MOST_BYTES)
		return error_set(-EBADMSG, "%s has %s, so it is no signature or certificate.",
				 image->name, size_text(image->len).text);

	struct decoding decoding = { image_bytes(image), mem_alloc(image->len), 0 };
	int rc = 0;

	if (!decoding.bytes)
		return -ENOMEM;
	span_take_prefix(&decoding.text, BYTE_ORDER_MARK);
	if (image->data[0] == DER_SEQUENCE)
		append(&decoding, image->data, image->len);
	else if (platform_library_call(library_decode, &decoding))
		rc = error_set(-EBADMSG,
			       "%s is neither DER nor whole PEM. openssl needs -outform DER "
			       "or PEM.",
			       image->name);
	*der = span_of(decoding.bytes, decoding.len);
	return rc;
}
