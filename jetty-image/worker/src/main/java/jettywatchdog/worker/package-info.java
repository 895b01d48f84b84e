/** Wires the parts of a worker together, and starts, drains and recycles it. */
package jettywatchdog.worker;
