/** Where a request spends its time. */
package jettywatchdog.worker.evidence;
