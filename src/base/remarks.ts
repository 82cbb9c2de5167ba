/** The words that begin two remarks in a merge's report. Logs hold them and front ends look for them, so they stay. */
export const UNCHECKED = "This is unchecked:";
export const FLAGGED = "Flagged, for the user to see:";
