/** Holds every request to its limit. */
package jettywatchdog.worker.clock;
