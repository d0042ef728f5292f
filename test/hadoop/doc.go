// Package hadoop checks imported configurations against Hadoop's own ResourceManager.
//
// Its tests need Java 17 and Maven, so they have the build tag hadoop: run make test-hadoop.
package hadoop
