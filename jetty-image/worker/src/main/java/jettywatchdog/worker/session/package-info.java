/** Sessions that outlive their worker. */
package jettywatchdog.worker.session;
