#include <ipxe/trust.h>
#include "cms.h"
#include "files.h"

static int imgtrust(const struct call *call)
{
	return trust_require(!call_option(call, 'a'), call_option(call, 'p'));
}
COMMAND(imgtrust, "imgtrust", "allow permanent", "", 0, 0, "Run only verified images from now on.");

static int imgverify(const struct call *call)
{
	struct image *image, *signature;
	struct span der;
	int rc = operand_image(call, 0, &image);

	if (rc)
		return rc;
	image->trusted = false; /* an earlier success may have been for any signer */
	rc = operand_image(call, 1, &signature);
	if (rc)
		return rc;
	rc = image_as_der(signature, &der)
		     ?: cms_verify(der, image_bytes(image), call_option(call, 's'));
	mem_free((void *)der.data);
	image->trusted = !rc;
	if (rc)
		error_store_prefix(rc, "%s", image->name);
	if (!call_option(call, 'k'))
		image_remove(signature);
	return rc;
}
COMMAND(imgverify, "imgverify", "signer=NAME keep timeout=MS quiet", "URL|IMAGE SIGNATURE", 2, 2,
	"Check an image's signature.");
