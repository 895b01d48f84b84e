package jettywatchdog.worker.evidence;

import java.util.Locale;

/** Whether an overrun may have been the application's lazy start-up. */
public enum Standing {
    /** No request for its path had ended on this worker. */
    COLD,
    WARM,
    HAD_ITS_CHANCE;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
