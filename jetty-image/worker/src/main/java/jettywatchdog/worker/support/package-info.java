/** Small things that every package may use. */
package jettywatchdog.worker.support;
