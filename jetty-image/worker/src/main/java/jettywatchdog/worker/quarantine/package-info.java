/** Refuses the repeats of a runaway. */
package jettywatchdog.worker.quarantine;
