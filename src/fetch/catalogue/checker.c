#include "checker.h"

static struct checker *checker_of(struct sink *sink)
{
	return container_of(sink, struct checker, sink);
}

static int checker_expect(struct sink *sink, uint64_t total)
{
	struct sink *target = checker_of(sink)->target;

	return target->expect(target, total);
}

static int checker_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct checker *checker = checker_of(sink);
	int rc = checker->target->reserve(checker->target, &checker->room, len);

	*room = checker->room;
	return rc;
}

static int checker_commit(struct sink *sink, size_t len)
{
	struct checker *checker = checker_of(sink);

	if (checker->received < checker->most_hashed)
		sha256_add(&checker->hash, span_of(checker->room, len));
	checker->received += len;
	return checker->target->commit(checker->target, len);
}

static void checker_rewind(struct sink *sink)
{
	struct checker *checker = checker_of(sink);

	checker->received = 0;
	sha256_start(&checker->hash);
	checker->target->rewind(checker->target);
}

void checker_start(struct checker *checker, struct sink *target, uint64_t most_hashed)
{
	*checker = (struct checker){
		.sink = { checker_expect, checker_reserve, checker_commit, checker_rewind },
		.target = target,
		.most_hashed = most_hashed,
	};
	sha256_start(&checker->hash);
}
