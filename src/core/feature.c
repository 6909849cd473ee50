#include <ipxe/feature.h>
#include <ipxe/string.h>

static bool offers(const struct absent_feature *feature, const char *kind, struct span name)
{
	for (struct span rest = span_of_string(feature->offers); rest.len;) {
		struct span offer = span_take_field(&rest, ' ');

		if (span_equals(span_take_field(&offer, ':'), kind) && offer.len == name.len &&
		    !memcmp(offer.data, name.data, name.len))
			return true;
	}
	return false;
}

int feature_explain_absence(const char *kind, struct span name)
{
	table_for_each(absent_features, feature)
		if (offers(feature, kind, name))
			return error_set(-EOPNOTSUPP,
					 "This image was built without %s. It is in %s.",
					 feature->name, feature->images);
	return 0;
}
