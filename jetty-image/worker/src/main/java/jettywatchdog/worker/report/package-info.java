/** What a worker tells the sidecar, on the probe and in PostgreSQL. */
package jettywatchdog.worker.report;
