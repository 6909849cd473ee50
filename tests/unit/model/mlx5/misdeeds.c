#include "model/mlx5/pilot.h"

#include <stdio.h>

static struct pilot *commit(const struct pilot_misdeed *misdeed, const char *waived)
{
	struct pilot *pilot;
	char settings[128];

	(void)snprintf(settings, sizeof(settings), "%s waive=%s",
		       misdeed->settings ? misdeed->settings : "", waived);
	pilot = pilot_create(LAB_HCA_CONNECTX5, settings);
	pilot->patch = misdeed->patch;
	pilot_reach(pilot, misdeed->deed ? misdeed->stage : FINISHED);
	if (misdeed->deed)
		misdeed->deed(pilot);
	return pilot;
}

void pilot_is_caught_unless_waived(void **state)
{
	const struct pilot_misdeed *misdeed = *state;
	const struct pilot *pilot = commit(misdeed, "linux"); /* which waives nothing */

	assert_contains(pilot->sentence, misdeed->said);
	assert_string_equal(pilot->broken, misdeed->rule);
	assert_string_not_equal(commit(misdeed, misdeed->rule)->broken, misdeed->rule);
}
