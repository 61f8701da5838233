package io.spillway.flink;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.lang.ArchRule;
import io.spillway.Store;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.junit.jupiter.api.Test;

/** Each package keeps to its side and its job. */
class PackagesTest {
    private static final JavaClasses SHIPPED =
            new ClassFileImporter()
                    .importUrls(
                            Stream.of(SpillwayShuffleServiceFactory.class, Store.class)
                                    .map(
                                            type ->
                                                    type.getProtectionDomain()
                                                            .getCodeSource()
                                                            .getLocation())
                                    .collect(toList()));

    @Test
    void theJobManagersCodeCannotReachTheNativeLibrary() {
        cannotReachTheLibrary("io.spillway.flink.master").check(SHIPPED);
    }

    @Test
    void codeThatReachesItThroughOtherClassesIsFoundOut() {
        assertThat(
                        cannotReachTheLibrary("io.spillway.flink.consume")
                                .evaluate(SHIPPED)
                                .hasViolation())
                .isTrue();
    }

    @Test
    void noPackagesImportInACircle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(SHIPPED);
    }

    @Test
    void whatIsPublicOnlyToCrossPackagesSaysSo() {
        classes()
                .that()
                .resideInAPackage("io.spillway.flink.*")
                .and()
                .arePublic()
                .and()
                .areTopLevelClasses()
                .should()
                .beAnnotatedWith(Internal.class)
                .check(SHIPPED);
    }

    @Test
    void onlyOnePackageLooksIntoFlink() {
        noClasses()
                .that()
                .resideInAPackage("io.spillway.flink..")
                .and()
                .resideOutsideOfPackage("io.spillway.flink.internals")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(StackWalker.class, Field.class, Method.class)
                .check(SHIPPED);
    }

    private static ArchRule cannotReachTheLibrary(String side) {
        return noClasses()
                .that()
                .resideInAPackage(side)
                .should()
                .transitivelyDependOnClassesThat(
                        describe(
                                "load the library",
                                type -> type.getName().startsWith("io.spillway.Native")));
    }
}
