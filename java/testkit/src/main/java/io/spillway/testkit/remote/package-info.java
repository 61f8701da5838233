/** Places for the remote copy: a local folder, and a real S3 server on loopback. */
package io.spillway.testkit.remote;
